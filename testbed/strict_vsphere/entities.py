"""What the tasks on VMs, folders and compute clusters do when they end."""

from . import storage
from .call import Call
from .wire import TYPE, Fault, Gap, Ref, dump, invalid, one, text, texts, truth
from .world import World

OFF = "poweredOff"


def as_asked(world: World, call: Call) -> None:
    # In the proxy's own session, since a task outlives its caller's.
    world.simulator.run(call.name, call.this, dump(*call.request[1:]))


def destroy(world: World, call: Call) -> None:
    destroy_entity(world, call.this)


def destroy_entity(world: World, ref: Ref) -> None:
    simulator = world.simulator
    if ref.type == "Folder":
        for child in map(Ref.of, simulator.read(ref, "childEntity")):
            if child.type == "VirtualMachine" and simulator.read(child, "runtime.powerState").text != OFF:
                simulator.run("PowerOffVM_Task", child)
            destroy_entity(world, child)
    if ref.type == "VirtualMachine":
        destroy_vm(world, ref)
    else:
        simulator.run("Destroy_Task", ref)
    world.destroyed.add(ref)


def destroy_vm(world: World, vm: Ref) -> None:
    """The simulator deletes the VM's directory. vCenter deletes the attached disks, wherever they are, and no other."""
    simulator = world.simulator
    attached = simulator.disks(vm)
    directory = simulator.file(simulator.read(vm, "config.files.vmPathName").text or "").parent
    beside = [path for path in directory.rglob("*.vmdk") if not path.stem.endswith("-flat")]
    simulator.run("Destroy_Task", vm)
    for path in beside:
        simulator.make_disk(path)
    storage.lose(world, attached)
    for cluster in simulator.all("ClusterComputeResource"):
        for group in simulator.read(cluster, "configurationEx").findall("group"):
            if vm.id in texts(group, "vm"):
                group[:] = [child for child in group if child.tag != "vm" or child.text != vm.id]
                group.tag = "info"
                edit = f"<groupSpec>{text('operation', 'edit')}{dump(group)}</groupSpec>"
                spec = f'<spec {TYPE}="ClusterConfigSpecEx">{edit}</spec>{text("modify", "true")}'
                simulator.run("ReconfigureComputeResource_Task", cluster, spec)


def reconfigure_vm(world: World, call: Call) -> None:
    devices = {it.findtext("key"): it for it in world.simulator.read(call.this, "config.hardware.device")}
    doomed = []
    for index, change in enumerate(call.request.findall("spec/deviceChange")):
        if change.findtext("operation") != "remove":
            continue
        device = devices.get(change.findtext("device/key"))
        if device is None:
            fields = text("property", "virtualDeviceSpec.device.key") + text("deviceIndex", index)
            raise Fault("InvalidDeviceSpec", f"Change {index} names no device of the VM.", fields)
        # The simulator would go by the file that the request names, and not by the key.
        if change.findtext("fileOperation") == "destroy" and device.get(TYPE) == "VirtualDisk":
            doomed.append(device.findtext("backing/fileName", ""))
            change.remove(one(change, "fileOperation"))
    as_asked(world, call)
    storage.lose(world, doomed)


def reconfigure_cluster(world: World, call: Call) -> None:
    if not truth(call.request.findtext("modify")):
        raise Gap("NotSupported", "modify=false would reset all that the request leaves out")
    now = world.simulator.read(call.this, "configurationEx")
    rules, groups = removed(call, "rulesSpec"), removed(call, "groupSpec")
    # Checked first, since the simulator would apply a part.
    if not rules <= set(texts(now, "rule/key")):
        raise invalid("rulesSpec.removeKey")
    staying = [rule for rule in now.findall("rule") if rule.findtext("key") not in rules]
    named = {child.text for rule in staying for child in rule if child.tag.endswith("GroupName")}
    if not groups <= set(texts(now, "group/name")) - named:
        raise invalid("groupSpec.removeKey")
    as_asked(world, call)


def removed(call: Call, specs: str) -> set[str]:
    return set(texts(call.request, f"spec/{specs}[operation='remove']/removeKey"))
