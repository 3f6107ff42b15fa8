"""Container volumes (CNS) and storage policies (PBM), which the simulator ties neither to disks nor to each other.

The cursor is as kubernetes-sigs/vsphere-csi-driver uses it: it sends the reply's back until `offset` is `totalRecords`.
"""

from xml.etree.ElementTree import Element, SubElement

from .account import volume_disk
from .call import Call
from .faults import Rule
from .tasks import Outcome, Work
from .wire import TYPE, Fault, Ref, Reply, dump, invalid, one, parse, text, texts, truth
from .world import World

MANAGER = Ref("CnsVolumeManager", "cns-volume-manager")


def volumes(world: World) -> dict[str, Element]:
    found = world.simulator.call("CnsQueryVolume", MANAGER, "<filter/>", "vsan").findall("returnval/volumes")
    found.sort(key=lambda volume: volume.findtext("name", ""))
    return {volume.findtext("volumeId/id", ""): volume for volume in found}


def create_volume(world: World, call: Call) -> Outcome:
    simulator = world.simulator
    task = Ref.of(simulator.call(call.name, call.this, dump(*call.request[1:]), "vsan")[0])
    result = one(simulator.read(task, "info"), "result")
    for volume in result.findall("volumeResults"):
        key = volume.findtext("volumeId/id", "")
        simulator.make_disk(simulator.file(volume_disk(key)))
        world.names[key] = volume.findtext("name", "")
    return Outcome(dump(result))


def query_volumes(world: World, call: Call) -> Reply:
    wanted = one(call.request, "filter")
    found = [described(key, volume) for key, volume in volumes(world).items() if matches(world, volume, wanted)]
    offset = int(wanted.findtext("cursor/offset") or 0)
    if offset < 0:
        raise invalid("cursor.offset")
    size = world.page_size(call, wanted.findtext("cursor/limit")) or len(found) or 1
    end = min(offset + size, len(found))
    cursor = text("offset", end) + text("limit", size) + text("totalRecords", len(found))
    return call.reply(f"<returnval>{dump(*found[offset:end])}<cursor>{cursor}</cursor></returnval>")


def matches(world: World, volume: Element, wanted: Element) -> bool:
    tests = {"volumeIds/id": "volumeId/id", "names": "name", "storagePolicyId": "storagePolicyId"}
    if world.config.cns_filter:
        tests["containerClusterIds"] = "metadata/*/clusterId"
    return all(
        not (asked := texts(wanted, key)) or set(asked) & set(texts(volume, path)) for key, path in tests.items()
    )


def described(key: str, volume: Element) -> Element:
    """The simulator leaves out the backing's type and disk."""
    backing = one(volume, "backingObjectDetails")
    backing.set(TYPE, "CnsBlockBackingDetails")
    if backing.find("backingDiskId") is None:
        SubElement(backing, "backingDiskId").text = key
    return volume


def delete_volume(world: World, call: Call, rule: Rule | None) -> Work:
    keys = texts(call.request, "volumeIds/id")
    if len(keys) != 1:
        raise invalid("volumeIds")
    key, simulator = keys[0], world.simulator

    def work() -> Outcome:
        fault = None
        if rule and rule.volume_error:
            fault = rule.failure()
        elif key not in volumes(world):
            fault = Fault("NotFound", f"There is no volume {key}.")
        elif any(volume_disk(key) in simulator.disks(vm) for vm in simulator.all("VirtualMachine")):
            fault = Fault("ResourceInUse", f"The volume {key} is in use.", text("name", key))
        else:
            unregister(world, key)
            if truth(call.request.findtext("deleteDisk")):
                simulator.delete_disk(volume_disk(key))
        result = f"<volumeId>{text('id', key)}</volumeId>{fault.localized('fault') if fault else ''}"
        batch = f'<result {TYPE}="CnsVolumeOperationBatchResult"><volumeResults>{result}</volumeResults></result>'
        return Outcome(batch, fault)

    return work


def unregister(world: World, key: str) -> None:
    world.simulator.call("CnsDeleteVolume", MANAGER, f"<volumeIds>{text('id', key)}</volumeIds>", "vsan")


def lose(world: World, disks: list[str]) -> None:
    """Deletes disks, and with them the volumes that they were."""
    for disk in disks:
        world.simulator.delete_disk(disk)
    for key in volumes(world):
        if volume_disk(key) in disks:
            unregister(world, key)


def create_policy(world: World, call: Call) -> Reply:
    reply = world.forward(call)
    world.names[parse(reply.body).findtext(".//uniqueId", "")] = call.request.findtext("createSpec/name", "")
    return reply


def delete_policies(world: World, call: Call, rule: Rule | None) -> Reply:
    kind = f"<resourceType>{text('resourceType', 'STORAGE')}</resourceType>"
    existing = texts(world.simulator.call("PbmQueryProfile", call.this, kind, "pbm"), "returnval/uniqueId")
    used = {volume.findtext("storagePolicyId") for volume in volumes(world).values()}
    failures = ""
    for key in texts(call.request, "profileId/uniqueId"):
        profile = f"<profileId>{text('uniqueId', key)}</profileId>"
        if rule and rule.result_error:
            fault = rule.failure()
        elif key not in existing:
            fault = Fault("PbmFaultNotFound", f"There is no policy {key}.")
        elif key in used:
            fault = Fault("PbmResourceInUse", "The policy is in use.", text("name", world.names.get(key, key)))
        else:
            world.simulator.call("PbmDelete", call.this, profile, "pbm")
            continue
        world.stats.failed(call, fault)
        failures += f"<returnval>{profile}{fault.localized('fault')}</returnval>"
    return call.reply(failures)
