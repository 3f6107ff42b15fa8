"""Basic authentication, and UAA's client credentials."""

import secrets
import time

from strict_nsx.call import Call, Denial, Json

from .world import Config

CLIENT, SECRET = "ops_manager", "strict-bosh-secret"


class Login:
    def __init__(self, config: Config) -> None:
        self.config = config
        # When each token expires.
        self.tokens: dict[str, float] = {}

    def describe(self, call: Call) -> Json:
        options = {"url": f"{call.base}/uaa", "urls": [f"{call.base}/uaa"]} if self.config.auth == "uaa" else {}
        return {"type": self.config.auth, "options": options}

    def identify(self, call: Call) -> None:
        scheme, _, token = call.headers.get("Authorization", "").partition(" ")
        if self.config.auth == "basic":
            known = call.basic() == (CLIENT, SECRET)
        else:
            known = scheme.lower() == "bearer" and self.tokens.get(token, 0) > time.monotonic()
        if known:
            call.user, call.auth = CLIENT, self.config.auth
        elif call.action not in ("GET info", "POST token"):
            raise Denial(401, 401, f"Not authorized: '{call.path}'\n")

    def token(self, call: Call) -> Json:
        form = call.form()
        if (call.basic() or (form.get("client_id"), form.get("client_secret"))) != (CLIENT, SECRET):
            raise UaaDenial(401, 401, "invalid_client")
        if form.get("grant_type") != "client_credentials":
            raise UaaDenial(400, 400, "unsupported_grant_type")
        token, life = f"strict-bosh-token-{secrets.token_hex(16)}", self.config.token_life
        self.tokens[token] = time.monotonic() + life
        return {"access_token": token, "token_type": "bearer", "expires_in": int(life), "scope": "bosh.admin"}


class UaaDenial(Denial):
    """Its message is OAuth's name for the error."""
