"""One API call, and its reply."""

import json
from dataclasses import dataclass, field
from urllib.parse import unquote

from werkzeug.wrappers import Request

from . import ids
from .account import BACKSTAGE
from .config import Json
from .errors import ApiError, Gap, unimplemented
from .kinds import is_record
from .world import Operation, World

OPERATIONS = "Microsoft.Resources/operations"


@dataclass
class Reply:
    body: Json | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Call:
    def __init__(self, request: Request, world: World) -> None:
        self.request, self.world, self.method = request, world, request.method
        self.path = ids.parse(request.path)
        self.query = {key.lower(): value for key, value in request.args.items()}
        self.backstage = BACKSTAGE in request.headers.get("User-Agent", "")
        self.service, self.type = self.classify()
        self.name = f"{self.method} {self.type}"
        self.mutates = self.method not in ("GET", "HEAD") and self.service != "login"
        self.is_list = self.method == "GET" and (
            self.path.text.count("/") == 2 if self.service == "graph" else not self.path.name
        )
        self.text = unquote(request.full_path).rstrip("?")
        # Set by faults, for the handler to honour.
        self.base = request.host_url.rstrip("/")
        self.doom: ApiError | None = None
        self.stall = 0.0
        # Set by a handler that starts one.
        self.operation: Operation | None = None

    def classify(self) -> tuple[str, str]:
        parts, kind = self.path.text.split("/"), self.path.kind
        if parts[1] == "v1.0":
            return "graph", "/".join(["Microsoft.Graph", *parts[2:3]])
        if self.path.text.endswith("/oauth2/v2.0/token"):
            return "login", "login/token"
        if kind.endswith(("/locations/operations", "/operationresults")):
            return "arm", OPERATIONS
        type_ = self.world.kinds[kind].type if kind in self.world.kinds else self.path.type
        return "arm", f"{type_.rsplit('/', 1)[0]}/recordsets" if is_record(kind) else type_

    @property
    def starts_operation(self) -> bool:
        spec = self.world.kinds.get(self.path.kind)
        return self.method in ("DELETE", "PUT") and spec is not None and spec.style != "now"

    def body(self) -> Json:
        if self.request.mimetype != "application/json":
            raise Gap(415, "UnsupportedMediaType", "Only 'application/json' is supported.")
        try:
            body = json.loads(self.request.get_data())
        except ValueError:
            body = None
        if not isinstance(body, dict) or not isinstance(body.get("properties", {}), dict):
            raise Gap(400, "InvalidRequestContent", "The request content is not a valid JSON object.")
        return body

    def takes(self, *names: str) -> None:
        """Ignoring a parameter that changes the answer would mislead."""
        if unknown := self.query.keys() - {"api-version", *names}:
            raise unimplemented(f"{sorted(unknown)} on {self.name}")
