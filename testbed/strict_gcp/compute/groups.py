"""Instance groups, and the managers that keep them at their size."""

from copy import deepcopy

from ..call import Call, handles
from ..config import Json
from ..errors import invalid
from ..filters import select
from ..paging import page
from ..world import REGIONS, World, project_number
from . import instances, store
from .kinds import BASE, Name
from .operations import Work, operation
from .read import listing

MANAGERS = ("compute:instanceGroupManagers", "compute:regionInstanceGroupManagers")
INHERITED = ("disks", "networkInterfaces", "labels", "tags", "serviceAccounts")


def group_of(manager: Name) -> Name:
    return manager.sibling("instanceGroups", manager.name)


def check_manager(world: World, name: Name, body: Json) -> None:
    store.vacant(world, group_of(name))
    if "instanceTemplate" not in body:
        raise invalid("Required field 'resource.instanceTemplate' not specified")


def create_manager(world: World, name: Name, body: Json) -> None:
    group = store.put(world, group_of(name), {"description": f"This instance group is controlled by '{name.name}'."})
    store.put(world, name, {"baseInstanceName": name.name, **body, "instanceGroup": group["selfLink"]})
    resize_to(world, name, body["targetSize"])


def launch_member(world: World, manager: Name, name: Name) -> None:
    template = Name.of(world.compute[manager.path]["instanceTemplate"])
    properties = deepcopy(store.find(world, template).get("properties", {}))
    # Google writes the project's number here, not its id.
    by_number = {
        key: source.path.replace(f"/{source.project}/", f"/{project_number(source.project)}/", 1)
        for key, source in (("instance-template", template), ("created-by", manager))
    }
    items = properties.get("metadata", {}).get("items", []) + [{"key": k, "value": v} for k, v in by_number.items()]
    body = {key: properties[key] for key in INHERITED if key in properties}
    instances.launch(world, name, body | {"metadata": {"items": items}})
    adopt_network(world, group_of(manager), name)


def adopt_network(world: World, group: Name, member: Name) -> None:
    for interface in world.compute[member.path].get("networkInterfaces", [])[:1]:
        world.compute[group.path].update({key: interface[key] for key in ("network", "subnetwork") if key in interface})


def resize_to(world: World, manager: Name, size: int) -> None:
    item, members = world.compute[manager.path], world.members[group_of(manager).path]
    item["targetSize"] = size
    while len(members) > size:
        if (path := members.pop()) in world.compute:
            instances.destroy(world, Name.of(path))
    place = manager.scope.split("/")[1]
    zones = [f"{place}-{letter}" for letter in REGIONS[place]] if place in REGIONS else [place]
    while len(members) < size:
        scope = f"zones/{zones[len(members) % len(zones)]}"
        name = Name(manager.project, scope, "instances", f"{item['baseInstanceName']}-{next(world.serials):04x}")
        members.append(name.path)
        launch_member(world, manager, name)


def repair_later(world: World, name: Name) -> None:
    """A managed machine that is deleted behind its manager's back returns under the same name, with a new id."""

    def repair() -> None:
        for group, members in list(world.members.items()):
            manager = instances.manager_of(world, group) if name.path in members else None
            if manager and manager.path not in world.deleting and name.path not in world.compute:
                launch_member(world, manager, name)

    world.clock.later("repair", repair)


@operation(*(f"{api}.resize" for api in MANAGERS))
def resize(call: Call) -> Work:
    world, name, size = call.world, Name.called(call), int(call.query["size"])
    store.ready(world, name)
    if size < 0:
        raise invalid(f"Invalid value for field 'size': '{size}'. Must be greater than or equal to 0")
    return Work(name, call.verb, begin=lambda: resize_to(world, name, size))


@operation("compute:instanceGroups.addInstances")
def add_instances(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    store.ready(world, name)
    added = [Name.of(entry.get("instance", ""), name.project) for entry in call.body.get("instances", [])]
    for member in added:
        store.ready(world, member)
        if member.scope != name.scope or member.path in world.members[name.path]:
            raise invalid(f"'{member.path}' is in another zone, or is already a member")

    def begin() -> None:
        for member in added:
            world.members[name.path].append(member.path)
            adopt_network(world, name, member)

    return Work(name, begin=begin)


@handles("compute:instanceGroups.listInstances", "compute:regionInstanceGroups.listInstances")
def list_instances(call: Call) -> Json:
    world, name = call.world, Name.called(call)
    store.find(world, name)
    states = {path: store.view(world, path)["status"] for path in world.members[name.path] if path in world.compute}
    if call.body.get("instanceState") == "RUNNING":
        states = {path: state for path, state in states.items() if state == "RUNNING"}
    return listing(call, {path: {"instance": BASE + path, "status": state} for path, state in states.items()})


@handles(*(f"{api}.listManagedInstances" for api in MANAGERS))
def list_managed_instances(call: Call) -> Json:
    world, name = call.world, Name.called(call)
    store.find(world, name)
    items: dict[str, Json] = {}
    for path in world.members[group_of(name).path]:
        items[path] = {"instance": BASE + path, "name": Name.of(path).name, "currentAction": "RECREATING"}
        if path in world.compute:
            machine, action = store.view(world, path), "DELETING" if name.path in world.deleting else "NONE"
            items[path] |= {"id": machine["id"], "instanceStatus": machine["status"], "currentAction": action}
    return page(call, "managedInstances", select(call.query.get("filter", ""), items))


def stateful_disks_to_delete(world: World, manager: Name) -> list[Name]:
    """A machine's own config overrides its manager's policy."""
    policy = world.compute[manager.path].get("statefulPolicy", {}).get("preservedState", {}).get("disks", {})
    configs = {config["name"]: config["preservedState"]["disks"] for config in world.entries[manager.path]}
    doomed = []
    for path in world.members[group_of(manager).path]:
        rules = policy | configs.get(Name.of(path).name, {})
        for disk in world.compute.get(path, {}).get("disks", []):
            if rules.get(disk["deviceName"], {}).get("autoDelete") == "ON_PERMANENT_INSTANCE_DELETION":
                doomed.append(Name.of(disk["source"]))
    return doomed


@operation(*(f"{api}.updatePerInstanceConfigs" for api in MANAGERS))
def update_configs(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    store.ready(world, name)["status"] = {"stateful": {"hasStatefulConfig": True}}
    return Work(name, begin=lambda: world.entries[name.path].extend(call.body["perInstanceConfigs"]))


@handles(*(f"{api}.listPerInstanceConfigs" for api in MANAGERS))
def list_configs(call: Call) -> Json:
    store.find(call.world, name := Name.called(call))
    return page(call, "items", {config["name"]: config for config in call.world.entries[name.path]})


@operation("compute:networkEndpointGroups.attachNetworkEndpoints")
def attach_endpoints(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    store.ready(world, name)
    return Work(name, begin=lambda: world.entries[name.path].extend(call.body["networkEndpoints"]))


@handles("compute:networkEndpointGroups.listNetworkEndpoints")
def list_endpoints(call: Call) -> Json:
    store.find(call.world, name := Name.called(call))
    return page(call, "items", {str(it): {"networkEndpoint": it} for it in call.world.entries[name.path]})
