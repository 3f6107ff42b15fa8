"""Virtual machines and the disks that come and go with them."""

from functools import partial
from ipaddress import IPv4Address

from ..call import Call
from ..config import Json
from ..errors import ApiError, invalid
from ..world import World
from . import store
from .kinds import Name
from .operations import Work, operation


def new_disks(name: Name, body: Json) -> list[tuple[Name, Json]]:
    """The disks that launching has to make, each with its attachment."""
    return [
        (name.sibling("disks", disk.get("initializeParams", {}).get("diskName", name.name + f"-{n}" * (n > 0))), disk)
        for n, disk in enumerate(body.get("disks", []))
        if "source" not in disk and disk.get("type") != "SCRATCH"
    ]


def check_disks(world: World, name: Name, body: Json) -> None:
    for disk, _ in new_disks(name, body):
        store.vacant(world, disk)


def launch(world: World, name: Name, body: Json) -> None:
    for disk, attachment in new_disks(name, body):
        wish = attachment.pop("initializeParams", {})
        members = {"status": "READY", "sizeGb": wish.get("diskSizeGb", "10")}
        members |= {"labels": wish["labels"]} if "labels" in wish else {}
        members |= {"sourceImage": Name.of(wish["sourceImage"], name.project).link} if "sourceImage" in wish else {}
        attachment["source"] = store.put(world, disk, members)["selfLink"]
    for index, attachment in enumerate(body.get("disks", [])):
        defaults = {"type": "PERSISTENT", "autoDelete": False, "deviceName": f"persistent-disk-{index}"}
        attachment.update(defaults | attachment, index=index)
    for interface in body.get("networkInterfaces", []):
        interface.setdefault("networkIP", str(IPv4Address("10.64.0.1") + next(world.serials)))
        if "subnetwork" in interface:
            interface["network"] = store.find(world, Name.of(interface["subnetwork"]))["network"]
    store.put(world, name, {"deletionProtection": False, **body, "status": "RUNNING"})


def destroy(world: World, name: Name) -> None:
    """Target pools go on naming the machine; unmanaged groups and endpoint groups forget it."""
    attachments = world.compute[name.path].get("disks", [])
    store.discard(world, name.path)
    for attachment in attachments:
        if attachment["autoDelete"] and "source" in attachment:
            disk = Name.of(attachment["source"])
            if not store.users(world, disk):
                store.discard(world, disk.path)
    for endpoints in world.entries.values():
        endpoints[:] = [endpoint for endpoint in endpoints if endpoint.get("instance") != name.name]
    for group, members in world.members.items():
        if name.path in members and manager_of(world, group) is None:
            members.remove(name.path)


def manager_of(world: World, group: str) -> Name | None:
    name = Name.of(group)
    manager = name.sibling("instanceGroupManagers", name.name)
    return manager if manager.path in world.compute else None


@operation("compute:instances.stop")
def stop(call: Call) -> Work:
    world, name = call.world, Name.called(call)
    item = store.ready(world, name)
    if "discardLocalSsd" not in call.query and any(disk["type"] == "SCRATCH" for disk in item.get("disks", [])):
        raise ApiError(400, "badRequest", "VM has a Local SSD attached but an undefined value for `discard-local-ssd`.")
    if item["status"] == "TERMINATED":
        return Work(name)

    def finish() -> None:
        item["status"] = "TERMINATED"
        if any(name.path in members and manager_of(world, group) for group, members in world.members.items()):
            world.clock.later("repair", lambda: item.update(status="RUNNING"))

    return Work(name, "stop", lambda: item.update(status="STOPPING"), finish)


@operation("compute:instances.setDeletionProtection")
def set_deletion_protection(call: Call) -> Work:
    name = Name.called(call)
    item, wanted = store.ready(call.world, name), call.query.get("deletionProtection") not in ("false", "False")
    return Work(name, call.verb, finish=lambda: item.update(deletionProtection=wanted))


@operation("compute:instances.detachDisk")
def detach_disk(call: Call) -> Work:
    name, device = Name.called(call), call.query["deviceName"]
    item = store.ready(call.world, name)
    if not any(disk["deviceName"] == device for disk in item.get("disks", [])):
        raise invalid(f"No attached disk found with device name '{device}'")
    return Work(
        name, call.verb, finish=lambda: item.update(disks=[d for d in item["disks"] if d["deviceName"] != device])
    )


@operation("compute:instances.setDiskAutoDelete")
def set_disk_auto_delete(call: Call) -> Work:
    name, device, wanted = Name.called(call), call.query["deviceName"], call.flag("autoDelete")
    for disk in store.ready(call.world, name).get("disks", []):
        if disk["deviceName"] == device:
            return Work(name, call.verb, finish=partial(disk.update, autoDelete=wanted))
    raise invalid(f"No attached disk found with device name '{device}'")
