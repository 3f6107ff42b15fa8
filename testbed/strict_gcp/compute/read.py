"""Get, list and aggregated list."""

from ..call import Call, handles
from ..config import Json
from ..discovery import schemas
from ..errors import ApiError, not_found
from ..filters import select
from ..paging import cut, page
from ..world import REGIONS, ZONES, project_number
from . import store
from .kinds import BASE, KINDS, SCOPES, Name, every


def envelope(call: Call) -> Json:
    members = schemas("compute")[call.method["response"]["$ref"]]["properties"]
    kind = {"kind": members["kind"]["default"]} if "default" in members["kind"] else {}
    return {**kind, "id": call.path, "selfLink": BASE + call.path}


def listing(call: Call, items: dict[str, Json]) -> Json:
    return envelope(call) | page(call, "items", select(call.query.get("filter", ""), items))


@handles(*every("get"))
def get(call: Call) -> Json:
    name = Name.called(call)
    store.find(call.world, name)
    return store.view(call.world, name.path)


@handles(*every("list"))
def plain_list(call: Call) -> Json:
    prefix = Name.called(call).path
    return listing(call, {path: store.view(call.world, path) for path in call.world.compute if path.startswith(prefix)})


def warning(code: str, scope: str, message: str) -> Json:
    return {"warning": {"code": code, "message": message, "data": [{"key": "scope", "value": scope}]}}


@handles(*every("aggregatedList"))
def aggregated_list(call: Call) -> Json:
    wanted = call.path.rpartition("/")[2]
    scopes = [scope for scope in SCOPES if scope.split("/")[0] in KINDS[wanted].apis]
    down = [scope for scope in scopes if scope.removeprefix("zones/") in call.unreachable]
    # The discovery document makes partial success opt-in. The release notes of google-cloud-compute 1.55.0 say that
    # API version 2026-09-01 always gives it.
    if down and not call.flag("returnPartialSuccess") and call.query.get("apiVersion", "") < "2026-09-01":
        raise ApiError(503, "backendError", f"The scope '{down[0]}' is unreachable.")
    names = [Name.of(path) for path in store.collection(call.world, wanted)]
    visible = [name.path for name in names if name.project == call.project and name.scope not in down]
    matching = select(call.query.get("filter", ""), {path: store.view(call.world, path) for path in visible})
    chosen, more = cut(call, matching)
    items: Json = {}
    for path, item in chosen.items():
        items.setdefault(Name.of(path).scope, {wanted: []})[wanted].append(item)
    for scope in scopes:
        if scope in down:
            items[scope] = warning("UNREACHABLE", scope, f"The scope '{scope}' is unreachable.")
        elif scope not in items:
            items[scope] = warning(
                "NO_RESULTS_ON_PAGE", scope, f"There are no results for scope '{scope}' on this page."
            )
    return envelope(call) | {"items": items} | more | ({"unreachables": down} if down else {})


def places(call: Call) -> dict[str, Json]:
    root = f"{BASE}projects/{call.project}"
    if call.action.startswith("zones"):
        kind, extra = "zone", {zone: {"region": f"{root}/regions/{zone[:-2]}"} for zone in ZONES}
        return {name: place(root, kind, name) | members for name, members in extra.items()}
    zones = {region: [f"{root}/zones/{region}-{letter}" for letter in letters] for region, letters in REGIONS.items()}
    return {name: place(root, "region", name) | {"zones": links} for name, links in zones.items()}


def place(root: str, kind: str, name: str) -> Json:
    return {"kind": f"compute#{kind}", "name": name, "status": "UP", "selfLink": f"{root}/{kind}s/{name}"}


@handles("compute:zones.list", "compute:regions.list")
def list_places(call: Call) -> Json:
    return listing(call, places(call))


@handles("compute:zones.get", "compute:regions.get")
def get_place(call: Call) -> Json:
    if found := places(call).get(call.path.rpartition("/")[2]):
        return found
    raise not_found(call.path)


@handles("compute:projects.get")
def get_project(call: Call) -> Json:
    identity = {"name": call.project, "id": project_number(call.project)}
    return {"kind": "compute#project", "selfLink": BASE + call.path, **identity}
