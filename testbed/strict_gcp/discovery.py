"""Google's discovery documents, and the method that a URL names."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote

from .config import Json
from .errors import violation

DOCUMENTS = ("compute.v1", "dns.v1", "iam.v1", "cloudresourcemanager.v3", "storage.v1", "file.v1", "oauth2.v2")
# Google tells these apart by their hosts. Their paths clash, so on one port each lies below /SERVICE.
PREFIXED = (
    *("artifactregistry.v1", "cloudasset.v1", "container.v1", "dataproc.v1", "pubsub.v1", "redis.v1", "run.v2"),
    *("secretmanager.v1", "servicenetworking.v1", "sqladmin.v1", "workflows.v1"),
)


@cache
def documents() -> dict[str, Json]:
    # Found through the package's metadata, because importing the client is slow.
    folder = distribution("google-api-python-client").locate_file("googleapiclient/discovery_cache/documents")

    def load(name: str) -> Json:
        return dict(json.loads(Path(f"{folder}/{name}.json").read_bytes()))

    found = {name.split(".")[0]: load(name) for name in (*DOCUMENTS, *PREFIXED)}
    for service in (name.split(".")[0] for name in PREFIXED):
        found[service]["servicePath"] = f"{service}/"
    # Only Cloud Run's first version lists its locations.
    first = load("run.v1")
    locations = first["resources"]["projects"]["resources"]["locations"]["methods"]
    found["run"]["resources"]["locations"] = {"methods": locations}
    found["run"]["schemas"] |= {name: first["schemas"][name] for name in ("ListLocationsResponse", "Location")}
    return found


def schemas(service: str) -> Json:
    found: Json = documents()[service]["schemas"]
    return found


@dataclass
class Route:
    service: str
    method: Json
    segments: list[str]
    upload: bool

    def match(self, segments: list[str]) -> dict[str, str] | None:
        """The path parameters, if this is the route. Each segment is decoded alone: object names hold slashes."""
        found = {}
        for template, segment in zip(self.segments, segments, strict=True):
            if template.startswith("{"):
                name, suffix = template[1:].split("}")
                if not segment.endswith(suffix) or segment == suffix:
                    return None
                found[name] = unquote(segment.removesuffix(suffix))
            elif template != segment:
                return None
        return found


def methods(resource: Json) -> Iterator[Json]:
    yield from resource.get("methods", {}).values()
    for child in resource.get("resources", {}).values():
        yield from methods(child)


class Router:
    def __init__(self) -> None:
        self.routes: dict[tuple[str, int], list[Route]] = defaultdict(list)
        for service, document in documents().items():
            for method in methods(document):
                paths = {document["servicePath"] + method.get("flatPath", method["path"]): False}
                if "mediaUpload" in method:
                    paths[method["mediaUpload"]["protocols"]["simple"]["path"].lstrip("/")] = True
                for path, upload in paths.items():
                    route = Route(service, method, path.split("/"), upload)
                    self.routes[method["httpMethod"], len(route.segments)].append(route)
        # Literal segments and `:verb` suffixes win over bare parameters.
        for routes in self.routes.values():
            routes.sort(key=lambda route: sum(segment.endswith("}") for segment in route.segments))

    def find(self, verb: str, raw_path: str) -> tuple[Route, dict[str, str]]:
        segments = raw_path.removeprefix("/").split("/")
        for route in self.routes.get((verb, len(segments)), []):
            if (labels := route.match(segments)) is not None:
                return route, labels
        raise violation(f"No discovery document has {verb} {raw_path}")
