"""Google's Python client, pointed at a loopback server."""

import json
import urllib.request
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httplib2
from google.auth.credentials import AnonymousCredentials
from google_auth_httplib2 import AuthorizedHttp  # type: ignore[import-untyped, unused-ignore]
from googleapiclient.discovery import build_from_document
from googleapiclient.discovery_cache import get_static_doc

Json = dict[str, Any]

VERSIONS = {"cloudresourcemanager": "v3", "run": "v2"}
# The server has every other service below /SERVICE.
AT_THE_ROOT = ("cloudresourcemanager", "compute", "dns", "file", "iam", "storage")


def loopback(endpoint: str) -> str:
    url = urlsplit(endpoint)
    if url.scheme != "http" or url.hostname not in ("127.0.0.1", "localhost", "::1") or url.username is not None:
        raise ValueError(f"{endpoint} is not an http:// loopback address")
    return f"http://{url.netloc}"


class Cloud:
    def __init__(self, endpoint: str) -> None:
        self.endpoint = loopback(endpoint)
        # Without explicit credentials the client would look for the metadata server.
        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        self.http = AuthorizedHttp(anonymous, httplib2.Http(timeout=150, proxy_info=None))
        self.built: dict[str, Any] = {}

    def api(self, name: str) -> Any:
        """A service or a resource in it, such as `compute.disks`. Building one is slow, so each is kept."""
        if name not in self.built:
            parent, _, child = name.rpartition(".")
            self.built[name] = getattr(self.api(parent), child)() if parent else self.service(name)
        return self.built[name]

    def service(self, name: str) -> Any:
        document = json.loads(get_static_doc(name, VERSIONS.get(name, "v1")))
        # Unlike the api_endpoint option, this also moves uploads off HTTPS.
        document["rootUrl"] = document["mtlsRootUrl"] = (
            f"{self.endpoint}/" if name in AT_THE_ROOT else f"{self.endpoint}/{name}/"
        )
        return build_from_document(document, http=self.http)

    def call(self, method: str, /, **arguments: Any) -> Json:
        resource, _, verb = method.rpartition(".")
        return getattr(self.api(resource), verb)(**arguments).execute() or {}

    def pages(self, method: str, /, **arguments: Any) -> Iterator[Json]:
        while True:
            yield (page := self.call(method, **arguments))
            if "nextPageToken" not in page:
                return
            arguments["pageToken"] = page["nextPageToken"]

    def items(self, method: str, member: str, /, **arguments: Any) -> list[Json]:
        return [item for page in self.pages(method, **arguments) for item in page.get(member, [])]

    def wait(self, operation: Json) -> Json:
        """The finished Compute operation, whether or not it failed."""
        place = {key: operation[key].rpartition("/")[2] for key in ("zone", "region") if key in operation}
        method = f"compute.{next(iter(place), 'global')}Operations.wait"
        project = operation["selfLink"].split("/projects/")[1].split("/")[0]
        while operation["status"] != "DONE":
            operation = self.call(method, project=project, operation=operation["name"], **place)
        return operation

    def compute(self, method: str, /, **arguments: Any) -> str:
        """Run an operation to success, and give its target's URL."""
        operation = self.wait(self.call(f"compute.{method}", **arguments))
        if "error" in operation:
            raise RuntimeError(f"{method} failed: {operation['error']}")
        return str(operation["targetLink"])

    def control(self, name: str, body: Any = None) -> Json:
        """Call the server's control API: a GET without a body, else a POST."""
        data = None if body is None else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.endpoint}/_strict/{name}", data, timeout=30) as reply:
            return dict(json.load(reply))
