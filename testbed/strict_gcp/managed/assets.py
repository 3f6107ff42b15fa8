"""Cloud Asset Inventory's search. It has only the managed services' resources, and keeps them once they are gone."""

from ..call import Call, handles
from ..config import Json
from ..filters import select
from ..paging import page
from ..world import World
from .kinds import Kind


def index(world: World, kind: Kind, path: str, item: Json) -> None:
    host = f"{kind.service}.googleapis.com"
    asset = {"name": f"//{host}/{path}", "assetType": f"{host}/{kind.asset}", "labels": kind.labels_of(item)}
    world.assets[path.split("/")[1], f"{host}/{path}"] = asset


@handles("cloudasset:cloudasset.searchAllResources")
def search(call: Call) -> Json:
    assets = {name: asset for (project, name), asset in call.world.assets.items() if project == call.project}
    return page(call, "results", select(call.query.get("query", ""), assets))
