"""One API call: the method it names, its checked arguments, and the handlers that answer."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from werkzeug.wrappers import Request

from .config import Json
from .discovery import Router, documents, schemas
from .errors import ApiError, Gap, unimplemented, violation
from .schema import Checker, check_parameter
from .world import World, project_number

INT_ENUMS = "json;enum-encoding=int"
PROJECT_LABELS = ("project", "projectsId", "projectId", "v1Id1")
# Valid parameters that would change the answer: ignoring them would mislead.
UNSUPPORTED = {"fields", "orderBy", "delimiter", "matchGlob", "startOffset", "endOffset", "softDeleted", "sortOrder"}


class Call:
    def __init__(self, request: Request, router: Router, world: World) -> None:
        self.request, self.world = request, world
        raw_path = urlsplit(request.environ["RAW_URI"]).path
        self.route, self.labels = router.find(request.method, raw_path)
        self.service, self.method = self.route.service, self.route.method
        self.action = ".".join(self.method["id"].split(".")[-2:])
        self.name = f"{self.service}:{self.action}"
        self.verb: str = self.action.split(".")[1]
        self.mutates = request.method != "GET" and not self.verb.startswith(
            ("get", "list", "wait", "test", "tokeninfo")
        )
        # The relative resource name, with any trailing verb.
        self.path = unquote(raw_path).removeprefix(f"/{self.service}").split("/", 2)[2]
        self.query = {key.removeprefix("$"): value for key, value in request.args.items()}
        named = (self.labels[name] for name in PROJECT_LABELS if name in self.labels)
        self.project: str = next(named, self.query.get("project", ""))
        self.body: Json = {}
        self.text = f"{unquote(request.full_path).rstrip('?')} {request.get_data().decode(errors='replace')}".strip()
        # Set by faults, for the handler to honour.
        self.unreachable: set[str] = set()
        self.doom: ApiError | None = None
        self.stall = 0.0
        # Set by a handler whose operation is going to fail.
        self.late_error: ApiError | None = None

    @property
    def starts_operation(self) -> bool:
        timed = self.service != "dns" and str(self.method.get("response", {}).get("$ref")).endswith("Operation")
        return self.mutates and timed

    @property
    def quota_project(self) -> str:
        return self.request.headers.get("x-goog-user-project") or project_number(self.project)

    def flag(self, name: str) -> bool:
        return self.query.get(name) in ("true", "True")

    def check_request(self) -> None:
        # Google's front end does this: https://github.com/googleapis/google-cloud-rust/issues/1936
        if self.request.method == "POST" and not any(
            it in self.request.headers for it in ("Content-Length", "Transfer-Encoding")
        ):
            raise Gap(411, "lengthRequired", "POST requests require a Content-length header.")
        self.check_parameters()
        data = self.request.get_data()
        if self.route.upload:
            return
        try:
            body = json.loads(data or b"{}")
        except ValueError as error:
            raise violation(f"Invalid JSON payload received: {error}") from error
        if "request" not in self.method:
            if body != {}:  # The Rust SDK posts {} where there is nothing to send.
                raise violation(f"{self.name} takes no body")
            return
        self.body = Checker(self.service, request=True).check(self.method["request"], body, "body") or {}
        for name, spec in schemas(self.service)[self.method["request"]["$ref"]].get("properties", {}).items():
            if self.method["id"] in spec.get("annotations", {}).get("required", []) and self.body.get(name) is None:
                raise violation(f"Required field '{name}' not specified")

    def check_parameters(self) -> None:
        own = self.method.get("parameters", {})
        known = documents()[self.service]["parameters"] | own
        for name, value in self.labels.items():
            if name in own:
                check_parameter(name, own[name], value)
        for sent, value in self.request.args.items(multi=True):
            if sent == "$apiVersion" or (sent in ("$alt", "alt") and value == INT_ENUMS):
                continue
            # System parameters, and only they, may be spelt with a dollar.
            name = sent if sent in known or sent[1:] in own else sent.removeprefix("$")
            if name not in known or known[name]["location"] != "query":
                raise violation(f"Unknown parameter '{sent}' for {self.name}")
            check_parameter(name, known[name], value)
            # An empty string is proto3's default, and the Rust SDK sends it for every field that is not set.
            if (name in UNSUPPORTED and value) or (name == "alt" and value != "json"):
                raise unimplemented(f"{name}={value}")
        for name, spec in own.items():
            if spec.get("required") and spec["location"] == "query" and name not in self.query:
                raise violation(f"Required parameter '{name}' not specified")

    def check_reply(self, reply: Json | None) -> Any:
        try:
            if "response" not in self.method:
                if reply is not None:
                    raise violation("this method has no response")
                return None
            checker = Checker(self.service, request=False, int_enums=self.query.get("alt") == INT_ENUMS)
            return checker.check(self.method["response"], reply, "reply")
        except Gap as gap:
            raise Gap(500, "invalidReply", f"strict_gcp broke the discovery document: {gap}") from gap


Handler = Callable[[Call], Json | None]
HANDLERS: dict[str, Handler] = {}


def handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        assert not HANDLERS.keys() & names, f"{names} registered twice"
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def merge(target: Json, patch: Json) -> Json:
    """JSON merge patch: objects merge, null removes, and anything else replaces."""
    result = dict(target)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merge(result.get(key, {}), value) if isinstance(value, dict) else value
    return result
