"""Makes single objects. Each builder takes and returns names."""

import uuid
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from strict_vsphere.account import BACKSTAGE, DATASTORE, USER, volume_disk

from .client import Client, Json, pbm, vim

# SCSI keeps unit 7 for the controller.
UNITS = [unit for unit in range(16) if unit != 7]
DeviceSpec = vim.vm.device.VirtualDeviceSpec


class VCenter(Client):
    def __init__(self, endpoint: str, agent: str = BACKSTAGE) -> None:
        super().__init__(endpoint, agent)
        self.known: dict[str, Any] = {}

    def look(self, name: str) -> Any:
        """The VM, folder, pool, datastore or other entity of this name, or None."""
        if name not in self.known:
            self.known = {it["name"]: ref for ref, it in self.read(vim.ManagedEntity, "name").items()} | self.known
        return self.known.get(name)

    def find(self, name: str) -> Any:
        if (found := self.look(name)) is None:
            raise LookupError(f"nothing is named {name}")
        return found

    @cached_property
    def compute(self) -> Any:
        return self.find("DC0_C0")

    def folder(self, name: str, parent: str = "vm") -> str:
        """`vm` is the datacenter's top folder."""
        self.known[name] = self.find(parent).CreateFolder(name)
        return name

    def pool(self, name: str) -> str:
        shares = vim.SharesInfo(level="normal", shares=0)
        share = vim.ResourceAllocationInfo(reservation=0, expandableReservation=True, limit=-1, shares=shares)
        spec = vim.ResourceConfigSpec(cpuAllocation=share, memoryAllocation=share)
        self.known[name] = self.compute.resourcePool.CreateResourcePool(name, spec)
        return name

    def vm(
        self,
        name: str,
        folder: str = "vm",
        *,
        running: bool = True,
        template: bool = False,
        disks: int = 1,
        pool: str = "Resources",
    ) -> str:
        controller = vim.vm.device.ParaVirtualSCSIController(key=1000, busNumber=0, sharedBus="noSharing")
        devices = [DeviceSpec(operation="add", device=controller)]
        for index in range(disks):
            path = f"[{DATASTORE}] {name}/{name}{f'_{index}' if index else ''}.vmdk"
            devices.append(DeviceSpec(operation="add", fileOperation="create", device=disk_device(path, UNITS[index])))
        files = vim.vm.FileInfo(vmPathName=f"[{DATASTORE}] {name}/{name}.vmx")
        spec = vim.vm.ConfigSpec(name=name, guestId="otherLinux64Guest", files=files, deviceChange=devices)
        vm = self.known[name] = self.wait(self.find(folder).CreateVM_Task(spec, self.find(pool)))
        if template:
            vm.MarkAsTemplate()
        elif running:
            self.wait(vm.PowerOnVM_Task())
        return name

    def destroy(self, name: str) -> None:
        entity = self.find(name)
        if isinstance(entity, vim.VirtualMachine) and entity.runtime.powerState == "poweredOn":
            self.wait(entity.PowerOffVM_Task())
        self.wait(entity.Destroy_Task())
        del self.known[name]

    def disk(self, vm: str, path: str, volume_id: str = "") -> str:
        """Attaches the disk at a datastore path, and makes it first if it is missing."""
        if not volume_id and path not in self.disk_files():
            datacenter = self.find("DC0")
            if "/" in path:
                self.content.fileManager.MakeDirectory(path.rpartition("/")[0], datacenter, True)
            spec = vim.VirtualDiskManager.FileBackedVirtualDiskSpec(
                diskType="thin", adapterType="lsiLogic", capacityKb=1024
            )
            self.wait(self.content.virtualDiskManager.CreateVirtualDisk_Task(path, datacenter, spec))
        taken = {device.unitNumber for device in disks_of(self.find(vm).config.hardware.device)}
        device = disk_device(path, next(unit for unit in UNITS if unit not in taken))
        if volume_id:
            device.vDiskId = vim.vslm.ID(id=volume_id)
        change = vim.vm.ConfigSpec(deviceChange=[DeviceSpec(operation="add", device=device)])
        self.wait(self.find(vm).ReconfigVM_Task(change))
        return path

    def disk_files(self) -> list[str]:
        spec = vim.host.DatastoreBrowser.SearchSpec(matchPattern=["*.vmdk"])
        results = self.wait(self.find(DATASTORE).browser.SearchDatastoreSubFolders_Task(f"[{DATASTORE}]", spec))
        found = [(result.folderPath.partition("]")[2].strip(" /"), it.path) for result in results for it in result.file]
        paths = [f"{folder}/{name}".lstrip("/") for folder, name in found if not name.endswith("-flat.vmdk")]
        return [f"[{DATASTORE}] {path}" for path in paths]

    def volume(self, name: str, clusters: Sequence[str], *, policy: str = "", vm: str = "") -> str:
        cns = vim.cns
        owners = [
            cns.ContainerCluster(clusterType="KUBERNETES", clusterId=it, vSphereUser=USER, clusterFlavor="VANILLA")
            for it in clusters
        ]
        uses = [cns.KubernetesEntityMetadata(entityName=name, entityType="PERSISTENT_VOLUME")]
        keys = {it.name: it.profileId.uniqueId for it in self.policies()} if policy else {}
        spec = cns.VolumeCreateSpec(
            name=name,
            volumeType="BLOCK",
            datastores=[self.find(DATASTORE)],
            metadata=cns.VolumeMetadata(containerCluster=owners[0], containerClusterArray=owners, entityMetadata=uses),
            backingObjectDetails=cns.BlockBackingDetails(capacityInMb=1024),
            profile=[vim.vm.DefinedProfileSpec(profileId=keys[policy])] if policy else [],
        )
        key = self.wait(self.cns.CnsCreateVolume([spec])).volumeResults[0].volumeId.id
        if vm:
            self.disk(vm, volume_disk(key), key)
        return name

    def policy(self, name: str) -> str:
        spec = pbm.profile.CapabilityBasedProfileCreateSpec(
            name=name,
            category="REQUIREMENT",
            resourceType=pbm.profile.ResourceType(resourceType="STORAGE"),
            constraints=pbm.profile.CapabilityConstraints(),
        )
        self.pbm.PbmCreate(spec)
        return name

    def tag(self, category: str, name: str, on: Sequence[str] = (), *, types: Sequence[str] = ()) -> str:
        key = self.tag_id(category, name, types)
        for target in on:
            self.associate(key, "attach", target)
        return name

    def untag(self, category: str, name: str, target: str) -> None:
        self.associate(self.tag_id(category, name), "detach", target)

    def tag_id(self, category: str, name: str, types: Sequence[str] = ()) -> str:
        parent = self.ensure("category", {"name": category}, {"cardinality": "SINGLE", "associable_types": list(types)})
        return self.ensure("tag", {"name": name, "category_id": parent}, {})

    def ensure(self, noun: str, identity: Json, rest: Json) -> str:
        found = next((it["id"] for it in self.tagging(noun) if identity.items() <= it.items()), None)
        spec = {"create_spec": identity | rest | {"description": "Made by vsphere_fixture"}}
        return str(found or self.rest("POST", f"tagging/{noun}", spec))

    def associate(self, tag: str, action: str, target: str) -> None:
        entity = self.find(target)
        body = {"object_id": {"type": entity._wsdlName, "id": entity._moId}}
        self.rest("POST", f"tagging/tag-association/id:{tag}?~action={action}", body)

    def vm_group(self, name: str, vms: Sequence[str] = ()) -> str:
        return self.group(vim.cluster.VmGroup(name=name, vm=[self.find(vm) for vm in vms]))

    def host_group(self, name: str) -> str:
        return self.group(vim.cluster.HostGroup(name=name, host=list(self.compute.host)))

    def group(self, info: Any) -> str:
        exists = any(group.name == info.name for group in self.compute.configurationEx.group)
        self.reconfigure(groupSpec=[vim.cluster.GroupSpec(operation="edit" if exists else "add", info=info)])
        return str(info.name)

    def rule(self, name: str, vm_group: str, host_group: str) -> str:
        info = vim.cluster.VmHostRuleInfo(
            name=name,
            enabled=True,
            mandatory=True,
            userCreated=True,
            vmGroupName=vm_group,
            affineHostGroupName=host_group,
        )
        self.reconfigure(rulesSpec=[vim.cluster.RuleSpec(operation="add", info=info)])
        return name

    def reconfigure(self, **changes: Any) -> None:
        self.wait(self.compute.ReconfigureComputeResource_Task(vim.cluster.ConfigSpecEx(**changes), True))


def disk_device(path: str, unit: int) -> Any:
    disk = vim.vm.device.VirtualDisk
    backing = disk.FlatVer2BackingInfo(fileName=path, diskMode="persistent", uuid=str(uuid.uuid4()))
    return disk(key=2000 + unit, controllerKey=1000, unitNumber=unit, capacityInKB=1024, backing=backing)


def disks_of(devices: Sequence[Any]) -> list[Any]:
    return [device for device in devices if isinstance(device, vim.vm.device.VirtualDisk)]
