//! What must stay.

use crate::bed::{Bed, ID};

fn of_kind(bed: &Bed, kind: &str) -> Vec<String> {
    let left = bed.left();
    Vec::from_iter(
        left.iter()
            .filter_map(|it| it.strip_prefix(kind)?.strip_prefix(' '))
            .map(String::from),
    )
}

#[test]
fn a_stranger_in_the_folder_is_named_and_holds_it_and_the_tag() {
    let bed = Bed::new();
    bed.build("vc.vm('payroll', folder=vc.folder('team', parent=ours), disks=0); vc.vm(f'{ours}-bootstrap', folder=ours, disks=0)");
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("team")
        .says("bootstrap");
    let expected = [
        "category openshift-ID",
        "folder ID",
        "folder team",
        "tag ID",
        "vm ID-bootstrap",
        "vm payroll",
    ];
    assert_eq!(bed.left(), expected);
    bed.assert_no_refusals();
}

#[test]
fn disks_that_are_not_a_vms_own_are_detached_and_stay() {
    let bed = Bed::new();
    bed.build(
        "vc.disk(f'{ours}-master-0', '[LocalDS_0] shared/data.vmdk')\n\
         vc.disk(f'{ours}-master-1', f'[LocalDS_0] backup/{ours}-master-1.vmdk')\n\
         vc.volume('pvc-guest', ['other-c5m9r'], vm=f'{ours}-master-2')",
    );
    bed.destroy(&[])
        .exits(0)
        .says("These disks stay on their datastores: [LocalDS_0] backup/");
    assert_eq!(of_kind(&bed, "volume"), ["pvc-guest"]);
    assert_eq!(of_kind(&bed, "disk").len(), 3);
    assert_eq!(bed.left().len(), 4);
}

#[test]
fn a_volume_that_another_cluster_or_a_strangers_vm_uses_stays() {
    let bed = Bed::new();
    bed.build("vc.volume('pvc-shared', [ours, 'other-c5m9r']); vc.volume('pvc-lent', [ours], vm=vc.vm('rescue'))");
    bed.destroy(&[]).exits(3).says("other-c5m9r").says("rescue");
    assert_eq!(of_kind(&bed, "volume"), ["pvc-lent", "pvc-shared"]);
}

#[test]
fn only_the_installers_tag_on_a_vm_proves_it_and_other_marks_overrule_that() {
    let bed = Bed::new();
    bed.build(
        "vc.tag('owners', ours, on=[vc.vm('namesake')])\n\
         vc.tag('flags', 'Teardown-Keep', on=[f'{ours}-master-1'])\n\
         vc.tag('openshift-other-c5m9r', 'other-c5m9r', on=[f'{ours}-master-2'])",
    );
    bed.destroy(&[]).exits(3).says("other-c5m9r");
    assert_eq!(
        of_kind(&bed, "vm"),
        ["ID-master-1", "ID-master-2", "namesake"]
    );
    assert_eq!(of_kind(&bed, "folder"), ["ID"]);
    let vms = bed
        .inventory()
        .into_iter()
        .filter(|it| it["name"] == format!("{ID}-master-1"));
    assert_eq!(
        Vec::from_iter(vms.map(|it| it["power"].clone())),
        ["poweredOn"]
    );
}

#[test]
fn a_strangers_tag_holds_the_category_and_a_strangers_vm_the_group() {
    let bed = Bed::new();
    bed.build(
        "vc.tag(f'openshift-{ours}', 'second')\n\
         vc.vm_group(f'{ours}-fd-1', [f'{ours}-master-0', vc.vm('guest', disks=0)])\n\
         vc.vm_group(f'{ours}-empty')",
    );
    bed.destroy(&[])
        .exits(3)
        .says("second")
        .says(&format!("{ID}-empty"));
    let expected = [
        "category openshift-ID",
        "group ID-empty",
        "group ID-fd-1",
        "rule ID-fd-1",
        "tag ID",
        "tag second",
        "vm guest",
    ];
    assert_eq!(bed.left(), expected);
}

#[test]
fn data_keep_deletes_the_vms_and_none_of_their_disks_and_snapshot_holds_them() {
    let bed = Bed::new();
    let disks = of_kind(&bed, "disk");
    bed.destroy(&["--data", "snapshot"]).exits(3);
    assert_eq!(of_kind(&bed, "vm").len(), 5);
    bed.destroy(&["--data", "keep"]).exits(0);
    assert_eq!(of_kind(&bed, "vm"), [""; 0]);
    assert_eq!(of_kind(&bed, "volume").len(), 2);
    let spared = Vec::from_iter(disks.iter().filter(|it| !it.contains("rhcos")).cloned());
    assert_eq!(of_kind(&bed, "disk"), spared);
}

#[test]
fn a_strangers_vm_holds_the_vm_whose_disk_it_uses() {
    let bed = Bed::new();
    bed.build("vc.disk(vc.vm('rescue', running=False, disks=0), f'[LocalDS_0] {ours}-master-0/{ours}-master-0_1.vmdk')");
    bed.destroy(&[]).exits(3).says("rescue");
    assert_eq!(of_kind(&bed, "vm"), ["ID-master-0", "rescue"]);
    assert!(of_kind(&bed, "disk").contains(&"ID-master-0_1.vmdk".into()));
}

#[test]
fn a_vm_with_a_snapshot_and_a_strangers_disk_is_held_before_it_is_powered_off() {
    let bed = Bed::new();
    bed.build(
        "vc.disk(f'{ours}-master-0', '[LocalDS_0] shared/data.vmdk')\n\
         vc.find(f'{ours}-master-0').CreateSnapshot('before', '', False, False)",
    );
    bed.destroy(&[]).exits(3).says("it has snapshots");
    assert!(
        bed.mutations()
            .iter()
            .all(|it| it["name"] != format!("{ID}-master-0"))
    );
}

#[test]
fn the_tag_on_a_datacenters_own_folder_proves_and_holds_nothing() {
    let bed = Bed::new();
    bed.build("vc.tag(f'openshift-{ours}', ours, on=['vm'])");
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn linked_clones_go_before_their_template() {
    let bed = Bed::new();
    bed.build(
        "from pyVmomi import vim\n\
         template = f'{ours}-rhcos-region-1-zone-1'\n\
         for name in 'a1b2c', 'd3e4f':\n\
         \x20   vm = vc.find(f'{ours}-worker-0-{name}')\n\
         \x20   disk = next(it for it in vm.config.hardware.device if isinstance(it, vim.vm.device.VirtualDisk))\n\
         \x20   disk.backing.parent = type(disk.backing)(fileName=f'[LocalDS_0] {template}/{template}.vmdk', diskMode='persistent')\n\
         \x20   change = vim.vm.device.VirtualDeviceSpec(operation='edit', device=disk)\n\
         \x20   vc.wait(vm.ReconfigVM_Task(vim.vm.ConfigSpec(deviceChange=[change])))",
    );
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
    let destroys = bed
        .mutations()
        .into_iter()
        .filter(|it| it["action"] == "Destroy_Task");
    let names = Vec::from_iter(destroys.map(|it| it["name"].to_string()));
    let last = |part| names.iter().rposition(|it| it.contains(part));
    assert!(last("worker") < last("rhcos"), "{names:?}");
}
