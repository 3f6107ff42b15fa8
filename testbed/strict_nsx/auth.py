"""Who calls, how often, and whose objects they may change.

The codes are those that vmware-nsxlib maps in `vmware_nsxlib/v3/client.py`.
"""

import secrets
import time
from collections import defaultdict

from .call import ApiError, Call, Denial, Json, Reply, Throttle
from .world import Config

PRINCIPAL = "pks-nsx-superuser"
PASSWORD = "strict-nsx-password"
USERS = ("admin", "operator", "auditor")
SUPERUSERS = ("admin", PRINCIPAL)


class Gate:
    def __init__(self, config: Config) -> None:
        self.config, self.certificate = config, b""
        # A session's cookie gives its user and XSRF token.
        self.sessions: dict[str, tuple[str, str]] = {}
        self.recent: defaultdict[str, list[float]] = defaultdict(list)

    def identify(self, call: Call) -> None:
        if call.action == "POST session/create":
            form = call.form()
            call.user, call.auth = checked(form.get("j_username", ""), form.get("j_password", "")), "session"
        elif basic := call.basic():
            call.user, call.auth = checked(*basic), "basic"
        elif session := self.sessions.get(cookie(call)):
            if call.headers.get("X-XSRF-TOKEN") != session[1]:
                raise Denial(403, 98, "Bad XSRF token")
            call.user, call.auth = session[0], "session"
        elif not call.peer:
            raise Denial(403, 403, "No valid credentials were given.")
        elif call.peer != self.certificate:
            raise Denial(500, 99, "The client certificate is not trusted.")
        else:
            call.user, call.auth = PRINCIPAL, "certificate"
        if call.user == "auditor" and call.mutates:
            raise Denial(403, 401, "This user may not perform this operation.")

    def limit(self, call: Call, active: list[Call]) -> None:
        config, now = self.config, time.monotonic()
        recent = self.recent[call.user] = [at for at in self.recent[call.user] if at > now - 1]
        if 0 < config.global_concurrency < len(active):
            raise Throttle(503, 503, "The server has too many requests at once.")
        if 0 < config.concurrency < sum(other.user == call.user for other in active):
            raise Throttle(429, 102, f"Client '{call.user}' exceeded {config.concurrency} requests at once.")
        if 0 < config.rate <= len(recent):
            raise Throttle(429, 102, f"Client '{call.user}' exceeded {config.rate} requests per second.")
        recent.append(now)

    def open_session(self, call: Call) -> Reply:
        session, token = secrets.token_hex(16), secrets.token_hex(16)
        self.sessions[session] = call.user, token
        return Reply(headers={"Set-Cookie": f"JSESSIONID={session}; Path=/; HttpOnly", "X-XSRF-TOKEN": token})

    def close_session(self, call: Call) -> Reply:
        self.sessions.pop(cookie(call), None)
        return Reply()


def checked(user: str, password: str) -> str:
    if user not in USERS or password != PASSWORD:
        raise Denial(403, 403, "The user or the password is wrong.")
    return user


def cookie(call: Call) -> str:
    return call.headers.get("Cookie", "").partition("JSESSIONID=")[2].partition(";")[0]


def protection(body: Json, user: str) -> str:
    if body["_create_user"] in (user, "system", *USERS):
        return "NOT_PROTECTED"
    return "REQUIRE_OVERRIDE" if user in SUPERUSERS else "PROTECTED"


def may_change(call: Call, body: Json) -> None:
    if call.backstage:
        return
    if body["_system_owned"]:
        raise ApiError(400, 288, f"Object {body['id']} is owned by the system.")
    level = protection(body, call.user)
    if level == "PROTECTED" or (level == "REQUIRE_OVERRIDE" and not call.notes["overwrite"]):
        owner = body["_create_user"]
        raise ApiError(400, 289, f"Principal '{call.user}' may not change {body['id']}, which '{owner}' owns.")
