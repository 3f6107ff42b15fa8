"""Errors, and the body that each service wraps them in."""

from .config import Json

# HTTP status to the name and number of a google.rpc.Code.
RPC_CODES = {
    400: ("INVALID_ARGUMENT", 3),
    401: ("UNAUTHENTICATED", 16),
    403: ("PERMISSION_DENIED", 7),
    404: ("NOT_FOUND", 5),
    409: ("ABORTED", 10),
    412: ("FAILED_PRECONDITION", 9),
    429: ("RESOURCE_EXHAUSTED", 8),
    500: ("INTERNAL", 13),
    501: ("UNIMPLEMENTED", 12),
    503: ("UNAVAILABLE", 14),
    504: ("DEADLINE_EXCEEDED", 4),
}
UNKNOWN = ("UNKNOWN", 2)
# These give `errors[].reason`; the newer services give `status` instead.
WITH_REASONS = ("compute", "dns", "storage")


class ApiError(Exception):
    """An upper-case `reason` is a google.rpc.Code. `info` is the reason of an ErrorInfo detail."""

    def __init__(self, status: int, reason: str, message: str, info: str = "", consumer: str = "") -> None:
        super().__init__(message)
        self.status, self.reason, self.message, self.info = status, reason, message, info
        self.consumer = consumer

    def body(self, service: str) -> Json:
        error: Json = {"code": self.status, "message": self.message}
        if service in WITH_REASONS:
            domain = "usageLimits" if self.info else "global"
            error["errors"] = [{"message": self.message, "domain": domain, "reason": self.reason}]
        if service not in WITH_REASONS or self.info:
            error["status"] = self.reason if self.reason.isupper() else RPC_CODES.get(self.status, UNKNOWN)[0]
        if self.info:
            detail = {"reason": self.info, "domain": "googleapis.com"}
            detail["@type"] = "type.googleapis.com/google.rpc.ErrorInfo"
            consumer = {"consumer": f"projects/{self.consumer}"} if self.consumer else {}
            error["details"] = [{**detail, "metadata": {"service": f"{service}.googleapis.com", **consumer}}]
        return {"error": error}


class Gap(ApiError):
    """A breach of the discovery documents, or something that the bed lacks. Never 404, which would read as gone."""


def violation(message: str) -> Gap:
    return Gap(400, "invalidRequest", message)


def unimplemented(what: str) -> Gap:
    return Gap(501, "notImplemented", f"strict_gcp does not implement {what}")


def not_found(name: str) -> ApiError:
    return ApiError(404, "notFound", f"The resource '{name}' was not found")


def already_exists(name: str) -> ApiError:
    return ApiError(409, "alreadyExists", f"The resource '{name}' already exists")


def invalid(message: str) -> ApiError:
    return ApiError(400, "invalid", message)


def disabled(service: str, project: str) -> ApiError:
    """`project` is the id or number of the one whose quota the call uses."""
    message = f"{service}.googleapis.com has not been used in project {project} before or it is disabled."
    return ApiError(403, "accessNotConfigured", message, "SERVICE_DISABLED", project)
