"""Azure's errors."""

from .config import Json


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, details: list[Json] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.details = status, code, details or []
        self.headers: dict[str, str] = {}

    def body(self) -> Json:
        return {"error": {"code": self.code, "message": str(self), "details": self.details}}


class Gap(ApiError):
    """A request that Azure would call malformed, or one that this server cannot answer."""


class Denial(ApiError):
    """The caller is unknown, or lacks a right."""


def unimplemented(what: str) -> Gap:
    return Gap(501, "NotImplemented", f"strict_azure does not have {what}")
