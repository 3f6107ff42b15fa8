"""Plain requests to a strict server, which meet no faults and are not counted."""

import argparse
import re
from typing import Any

import requests

from strict_nsx.call import BACKSTAGE


def loopback(url: str) -> str:
    """A server with TLS answers plain HTTP on the same port."""
    if not (found := re.fullmatch(r"https?://(127\.0\.0\.1|localhost):([0-9]+)/?", url)):
        raise argparse.ArgumentTypeError("must be a loopback URL such as http://127.0.0.1:5003")
    return f"http://127.0.0.1:{found[2]}"


class Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        prepared = super().prepare_request(request)
        # Here, since vcf-nsx sets its own on each request.
        prepared.headers["User-Agent"] = BACKSTAGE
        return prepared


class Backstage:
    def __init__(self, url: str) -> None:
        self.url, self.session = loopback(url), Session()

    def request(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.session.request(method, self.url + path, json=body, allow_redirects=False, timeout=60)
        if not reply.ok:
            raise OSError(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.content else None

    def control(self, name: str, body: Any = None) -> Any:
        return self.request("POST", f"/_strict/{name}", body)
