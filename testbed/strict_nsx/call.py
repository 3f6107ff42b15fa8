"""A request, a reply, and the ways to fail."""

import base64
import json
from dataclasses import dataclass, field
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl, unquote

Json = dict[str, Any]
BACKSTAGE = "strict-backstage"


class ApiError(Exception):
    # The table of the statistics that counts it, where the method and status do not decide.
    table = ""

    def __init__(self, status: int, code: int, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code
        self.headers: dict[str, str] = {}


class Denial(ApiError):
    table = "denials"


class Throttle(ApiError):
    table = "throttles"


class Injected(ApiError):
    table = "faults"


class Gap(ApiError):
    """Something that the bed lacks, so that no test passes on a guess."""

    table = "gaps"

    def __init__(self, message: str) -> None:
        super().__init__(501, 0, message)


@dataclass
class Reply:
    # Text goes as it is, None as nothing, and the rest as JSON.
    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Call:
    def __init__(self, method: str, target: str, headers: Message, data: bytes, base: str, peer: bytes | None) -> None:
        path, _, query = target.partition("?")
        self.method, self.headers, self.base, self.peer = method, headers, base, peer
        self.path, self.data = unquote(path), data.decode(errors="replace")
        self.parts = [unquote(part) for part in path.strip("/").split("/")]
        self.query = dict(parse_qsl(query, keep_blank_values=True))
        self.text = f"{unquote(target)} {self.data}"
        self.backstage = BACKSTAGE in headers.get("User-Agent", "")
        # The service fills these in.
        self.action, self.user, self.auth = f"{method} {self.path}", "", ""
        self.is_list, self.mutates = False, method != "GET"
        self.notes: Json = {}
        self.damage: list[str] = []
        self.drop = False

    def flag(self, name: str) -> bool:
        return self.query.get(name, "").lower() == "true"

    def only(self, *known: str) -> None:
        if unknown := self.query.keys() - set(known):
            raise Gap(f"no parameter {', '.join(sorted(unknown))}")

    def json(self) -> Json:
        if not self.headers.get("Content-Type", "").startswith("application/json"):
            raise ApiError(415, 415, "The body must be application/json.")
        try:
            body = json.loads(self.data)
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise ApiError(400, 400, "The body must be a JSON object.")
        return body

    def form(self) -> dict[str, str]:
        is_form = self.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded")
        return dict(parse_qsl(self.data)) if is_form else {}

    def basic(self) -> tuple[str, str] | None:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return None
        try:
            user, _, password = base64.b64decode(value).decode().partition(":")
        except ValueError:
            return "", ""
        return user, password
