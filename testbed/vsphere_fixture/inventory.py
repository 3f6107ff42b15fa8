"""Everything in a vCenter, in a form that shows any damage in a diff."""

from collections.abc import Iterator
from typing import Any

from strict_vsphere.account import volume_disk

from .builders import VCenter, disks_of
from .client import Json, vim

# Names by managed object id.
Names = dict[str, str]


def inventory(vc: VCenter) -> list[Json]:
    names = {ref._moId: it["name"] for ref, it in vc.read(vim.ManagedEntity, "name").items()}
    names[vc.content.rootFolder._moId] = "Datacenters"
    placed = list(entities(vc, names))
    attached = {disk for it in placed for disk in it.get("disks", [])}
    found = [*placed, *storage(vc, attached), *placement(vc, names), *tagging(vc, names)]
    return sorted(found, key=lambda it: (it["kind"], it["name"], it["id"]))


def item(kind: str, key: str, name: str, **details: Any) -> Json:
    return {"kind": kind, "id": key, "name": name, **details}


def entities(vc: VCenter, names: Names) -> Iterator[Json]:
    paths = ("name", "parent", "runtime.powerState", "config.template", "config.hardware.device")
    for ref, vm in vc.read(vim.VirtualMachine, *paths).items():
        disks = sorted(disk.backing.fileName for disk in disks_of(vm["config.hardware.device"]))
        state = {"power": str(vm["runtime.powerState"]), "template": bool(vm.get("config.template"))}
        yield item("vm", ref._moId, vm["name"], parent=names[vm["parent"]._moId], disks=disks, **state)
    for kind, of_type in (("folder", vim.Folder), ("pool", vim.ResourcePool)):
        for ref, it in vc.read(of_type, "name", "parent").items():
            yield item(kind, ref._moId, it["name"], parent=names[it["parent"]._moId])
    for ref, it in vc.read(vim.Datastore, "name").items():
        yield item("datastore", ref._moId, it["name"])


def storage(vc: VCenter, attached: set[str]) -> Iterator[Json]:
    for path in vc.disk_files():
        yield item("disk", path, path.partition("] ")[2].rpartition("/")[2])
    policies = {it.profileId.uniqueId: it.name for it in vc.policies()}
    for key, name in policies.items():
        yield item("policy", key, name)
    for volume in vc.cns.CnsQueryVolume(vim.cns.QueryFilter()).volumes:
        key, metadata = volume.volumeId.id, volume.metadata
        clusters = sorted({it.clusterId for it in [metadata.containerCluster, *metadata.containerClusterArray]})
        policy, disk = policies.get(volume.storagePolicyId, volume.storagePolicyId), volume_disk(key)
        yield item("volume", key, volume.name, clusters=clusters, policy=policy, disk=disk, attached=disk in attached)


def placement(vc: VCenter, names: Names) -> Iterator[Json]:
    configuration = vc.compute.configurationEx
    for group in configuration.group:
        kind = "vm" if isinstance(group, vim.cluster.VmGroup) else "host"
        members = sorted(names.get(it._moId, it._moId) for it in getattr(group, kind))
        yield item("group", group.name, group.name, type=kind, members=members)
    for rule in configuration.rule:
        vms, hosts = getattr(rule, "vmGroupName", None), getattr(rule, "affineHostGroupName", None)
        yield item("rule", str(rule.key), rule.name, vm_group=vms, host_group=hosts)


def tagging(vc: VCenter, names: Names) -> Iterator[Json]:
    categories = {it["id"]: it["name"] for it in vc.tagging("category")}
    for key, name in categories.items():
        yield item("category", key, name)
    tags = vc.tagging("tag")
    request = {"tag_ids": [tag["id"] for tag in tags]}
    entries = vc.rest("POST", "tagging/tag-association?~action=list-attached-objects-on-tags", request)
    on = {entry["tag_id"]: sorted(names.get(it["id"], it["id"]) for it in entry["object_ids"]) for entry in entries}
    for tag in tags:
        yield item("tag", tag["id"], tag["name"], category=categories[tag["category_id"]], on=on.get(tag["id"], []))
