"""Routes NSX's calls, and its part of the control API."""

from http import HTTPStatus
from typing import Any

from . import addresses, deletes, views, writes
from .auth import PRINCIPAL, Gate
from .call import ApiError, Call, Gap, Json, Reply
from .kinds import ALLOCATIONS, Place, locate
from .search import search
from .service import Service
from .world import Config, World, missing

CLUSTER_ID = "c1c1c1c1-0000-4000-8000-000000000001"
NODE_ID = "c1c1c1c1-0000-4000-8000-000000000002"
IN_NSX9 = ("infra/", "trust-management/", "fabric/")


def inner(call: Call) -> str:
    """A Policy path, or what follows the API's prefix."""
    match call.parts:
        case ["policy", "api", "v1", "infra", *rest]:
            return "/".join(["/infra", *rest])
        case ["policy", "api", "v1", "search", "query"]:
            return "search/query"
        case ["api", "v1", first, *rest] if first not in ("", "infra"):
            return "/".join([first, *rest])
        case ["api", "session", verb]:
            return f"session/{verb}"
    return f"unknown {call.path}"


class StrictNsx(Service):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.world, self.gate = World(config), Gate(config)

    def classify(self, call: Call) -> None:
        place = locate(inner(call))
        name = place.kind.name if place else inner(call).lstrip("/")
        verb = call.query.get("action", call.method) if name == "pools/ip-pools" else call.method
        call.action = f"{verb} {name}"
        call.is_list = call.method == "GET" and (not place.id if place else name == "search/query")
        call.mutates &= not name.startswith("session/")
        call.notes["overwrite"] = call.headers.get("X-Allow-Overwrite", "").lower() == "true"
        if call.backstage:
            call.user = call.headers.get("X-Strict-User", PRINCIPAL)

    def admit(self, call: Call) -> None:
        self.gate.identify(call)
        self.gate.limit(call, self.active)

    def settle(self) -> None:
        self.world.settle()

    def failure(self, error: ApiError) -> Reply:
        status = next((it.name for it in HTTPStatus if it == error.status), "ERROR")
        body = {"httpStatus": status, "error_code": error.code, "module_name": "strict", "error_message": str(error)}
        return Reply(body, error.status)

    def answer(self, call: Call) -> Reply:
        if place := locate(inner(call)):
            return self.on_objects(call, place)
        version = "9.1.0.0.0" if self.world.config.nsx9 else "4.1.2.0.0"
        versions = {"node_version": version, "product_version": version}
        match call.action:
            case "POST session/create":
                return self.gate.open_session(call)
            case "POST session/destroy":
                return self.gate.close_session(call)
            case "GET node/version":
                return Reply(versions)
            case "GET node":
                return Reply(versions | {"resource_type": "NodeProperties", "hostname": "nsx", "node_uuid": NODE_ID})
            case "GET cluster":
                nodes = [{"node_uuid": NODE_ID, "status": "JOINED"}]
                return Reply({"resource_type": "ClusterConfig", "cluster_id": CLUSTER_ID, "nodes": nodes})
            case "GET search/query":
                return Reply(search(self.world, call))
            case "GET infra/realized-state/realized-entities":
                return Reply(views.realized(self.world, call))
        raise Gap("no such call")

    def on_objects(self, call: Call, place: Place) -> Reply:
        world, kind = self.world, place.kind
        if world.config.nsx9 and not call.backstage and not kind.name.startswith(IN_NSX9):
            raise missing(inner(call))
        exists = place.key in world.items
        match call.method:
            case "GET" if kind is ALLOCATIONS:
                return Reply(views.allocations(world, call, world.get(place.parent)))
            case "GET" if not place.id:
                return Reply(views.page(world, call, place))
            case "GET":
                call.only()
                return Reply(views.view(world, call, world.get(place.key)))
            case "DELETE" if place.id and kind is not ALLOCATIONS:
                if exists or not kind.policy:
                    deletes.delete(world, call, world.get(place.key))
                return Reply()
            case "POST" if place.id and kind.name == "pools/ip-pools":
                return Reply(addresses.act(world, call, world.get(place.key)))
            case "POST" if not place.id and not kind.policy:
                return self.created(call, place)
            case "PUT" if place.id and not exists and (kind.policy or call.backstage):
                return Reply(views.view(world, call, writes.create(world, call, place)))
            case "PUT" if place.id:
                return Reply(views.view(world, call, writes.update(world, call, world.get(place.key))))
        raise Gap("no such call")

    def created(self, call: Call, place: Place) -> Reply:
        body = views.view(self.world, call, writes.create(self.world, call, place))
        if call.query.get("action") == "import":
            return Reply(views.whole([body]))
        # Rules, and the objects of the firewall and the balancer, answer 200.
        return Reply(body, 200 if place.parent or place.kind.name.startswith(("firewall", "load", "trust")) else 201)

    def command(self, name: str, body: Any) -> list[Json] | None:
        world = self.world
        match name:
            case "GET vms":
                return [
                    {"id": cid, "port": port.key, "connected": port.key in world.items and port.marked is None}
                    for cid, port in world.vms.items()
                ]
            case "POST vm":
                world.vms[body["cid"]] = world.get(body["port"])
            case "POST vm-gone":
                if port := world.vms.pop(body["cid"], None):
                    world.remove(port)
            case "POST expire-sessions":
                self.gate.sessions.clear()
            case _:
                raise LookupError(name)
        return None
