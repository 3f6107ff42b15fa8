"""The login service, and the check of its tokens."""

import base64
import json
import time
from typing import Any

from .account import ASSERTION, CLIENT, PRINCIPAL, SECRET, TENANT, TOKEN
from .call import Call, Reply
from .config import Json
from .errors import Denial

LIFETIME = 3599
SIGNATURE = "strict-azure-signature"
BEARER_ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
AUDIENCES: dict[str, tuple[str, ...]] = {
    "arm": ("management.azure.com", "management.usgovcloudapi.net", "management.chinacloudapi.cn"),
    "graph": ("graph.microsoft.com", "graph.microsoft.us", "microsoftgraph.chinacloudapi.cn"),
}
AUDIENCES["arm"] += ("management.core.windows.net", "management.core.usgovcloudapi.net")
AUDIENCES["arm"] += ("management.core.chinacloudapi.cn",)
LOOPBACK = ("127.0.0.1", "localhost")


class LoginError(Denial):
    def body(self) -> Json:
        number = int(str(self).removeprefix("AADSTS").split(":")[0])
        return {"error": self.code, "error_description": str(self), "error_codes": [number]}


def encode(value: Json) -> str:
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def host(url: str) -> str:
    return url.partition("://")[2].split("/")[0].split(":")[0]


def answer(call: Call) -> Reply:
    form, tenant = call.request.form, call.path.text.split("/")[1]
    scope = form.get("scope", "")
    if tenant.lower() != TENANT:
        raise LoginError(400, "invalid_request", f"AADSTS90002: Tenant '{tenant}' not found.")
    if call.method != "POST" or form.get("grant_type") != "client_credentials":
        raise LoginError(400, "unsupported_grant_type", "AADSTS70003: The grant type is not supported.")
    if form.get("client_id") != CLIENT:
        raise LoginError(400, "unauthorized_client", "AADSTS700016: The application was not found in the directory.")
    if "client_assertion" in form:
        if form.get("client_assertion_type") != BEARER_ASSERTION or not trusted(call, form["client_assertion"].strip()):
            raise LoginError(401, "invalid_client", "AADSTS700027: The client assertion is not valid.")
    elif form.get("client_secret") != SECRET:
        raise LoginError(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
    if not scope.endswith("/.default") or host(scope) not in (*AUDIENCES["arm"], *AUDIENCES["graph"], *LOOPBACK):
        raise LoginError(400, "invalid_scope", f"AADSTS70011: The scope {scope} is not valid.")
    claims = {"aud": scope.removesuffix("/.default"), "tid": TENANT, "appid": CLIENT, "oid": PRINCIPAL}
    token = f"{encode({'typ': 'JWT', 'alg': 'RS256'})}.{encode(claims | {'exp': int(time.time()) + LIFETIME})}"
    lifetime = {"expires_in": LIFETIME, "ext_expires_in": LIFETIME}
    return Reply({"token_type": "Bearer", **lifetime, "access_token": f"{token}.{SIGNATURE}"})


def trusted(call: Call, assertion: str) -> bool:
    """The federated token, or a JWT that the client made for itself."""
    if assertion == ASSERTION:
        return True
    try:
        header, claims = (json.loads(decode(part)) for part in assertion.split(".")[:2])
        return bool(
            header["alg"] in ("RS256", "PS256")
            and header.keys() & {"x5t", "x5t#S256"}
            and claims["iss"] == claims["sub"] == CLIENT
            and f"/{TENANT}/" in claims["aud"]
            and claims["jti"]
            and claims["exp"] > time.time()
            and (not call.world.certificate or signed(call.world.certificate, header, assertion))
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def signed(pem: str, header: Json, assertion: str) -> bool:
    # Imported here, since few tests need it and every server would pay.
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import padding

    certificate = x509.load_pem_x509_certificate(pem.encode())
    digests = {"x5t": hashes.SHA1(), "x5t#S256": hashes.SHA256()}
    if any(decode(header[name]) != certificate.fingerprint(it) for name, it in digests.items() if name in header):
        return False
    scheme = padding.PKCS1v15() if header["alg"] == "RS256" else padding.PSS(padding.MGF1(hashes.SHA256()), 32)
    text, _, signature = assertion.rpartition(".")
    key: Any = certificate.public_key()
    try:
        key.verify(decode(signature), text.encode(), scheme, hashes.SHA256())
    except exceptions.InvalidSignature:
        return False
    return True


def authenticate(call: Call) -> None:
    scheme, _, token = call.request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Denial(401, "AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing.")
    if token == TOKEN:
        return
    try:
        _, claims, signature = token.split(".")
        audience = host(json.loads(decode(claims))["aud"]) if signature == SIGNATURE else None
    except (KeyError, TypeError, ValueError):
        audience = None
    if not audience:
        raise Denial(401, "InvalidAuthenticationToken", "The access token is invalid.")
    if audience not in (*AUDIENCES[call.service], *LOOPBACK):
        raise Denial(401, "InvalidAuthenticationTokenAudience", f"The token is for the wrong audience '{audience}'.")
