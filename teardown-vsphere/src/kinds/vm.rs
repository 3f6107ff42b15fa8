//! VMs and templates. A destroy deletes every attached disk, so the disks that are not the VM's own are detached first.

use std::time::Duration;

use teardown_core::{
    Context, Data, DataPolicy, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step,
    async_trait,
    kit::{KindHandler, Operation},
};

use super::{folder, follow, machines_are_gone, only_tags_are_left, volume};
use crate::{
    VSphere,
    api::{Element, Object, Reference, Service, Task, VCenter, text},
    marks,
};

pub(crate) const KIND: &str = "vsphere:vm";
pub(crate) const CLASS: &str = "VirtualMachine";
pub(crate) const DEVICES: &str = "config.hardware.device";
const PROPERTIES: [&str; 7] = [
    "name",
    "parent",
    "snapshot",
    "runtime.powerState",
    "config.template",
    "config.files.vmPathName",
    DEVICES,
];

/// The token prefixes of the tasks that only prepare for the destroy.
const POWER_OFF: &str = "powered off:";
const DETACH: &str = "detached:";

pub(crate) fn key(vcenter: &VCenter, id: &str) -> Key {
    Key::new(KIND, vcenter.address(), id)
}

pub(crate) struct Machine(pub(crate) Object);

impl Machine {
    pub(crate) async fn read(vcenter: &VCenter, cx: &Context, id: &str) -> Result<Option<Self>> {
        Ok(vcenter
            .read(cx, &Reference::new(CLASS, id), &PROPERTIES)
            .await?
            .map(Self))
    }

    fn is_template(&self) -> bool {
        self.0.property("config.template").text == "true"
    }

    fn disks(&self) -> impl Iterator<Item = &Element> {
        disks(&self.0)
    }

    /// The ids of the container volumes that are attached.
    pub(crate) fn volumes(&self) -> impl Iterator<Item = &str> {
        self.disks()
            .map(|it| it.text_at("vDiskId.id"))
            .filter(|id| !id.is_empty())
    }

    fn owns(&self, disk: &Element) -> bool {
        let home = &self.0.property("config.files.vmPathName").text;
        !disk.at("vDiskId").exists()
            && is_own_file(disk.text_at("backing.fileName"), &self.0.name(), home)
    }

    /// The files that its destroy would delete.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &str> {
        // A linked clone's disk is backed by its template's disk, which stays.
        let (name, home) = (
            self.0.name(),
            &self.0.property("config.files.vmPathName").text,
        );
        let files = self.disks().filter(|it| self.owns(it)).flat_map(files_of);
        files.filter(move |it| is_own_file(it, &name, home))
    }

    /// Why the disks that have to outlive it cannot be detached.
    fn obstacle(&self, cx: &Context) -> Option<Error> {
        let (cause, hint) = if self.is_template() {
            ("it is a template", "Convert it to a VM, and run again.")
        } else if self.0.property("snapshot").exists() {
            ("it has snapshots", "Delete its snapshots, and run again.")
        } else {
            return None;
        };
        let cause =
            format!("a disk has to be detached from it, which vSphere refuses since {cause}");
        (!self.spared(cx).is_empty())
            .then(|| Error::new(ErrorKind::Protected, cause).with_hint(hint))
    }

    /// The disks that have to outlive it.
    fn spared(&self, cx: &Context) -> Vec<&Element> {
        let keeps_all = cx.data_policy() == Some(DataPolicy::Keep) && !self.is_template();
        self.disks()
            .filter(|it| keeps_all || !self.owns(it))
            .collect()
    }

    /// The files of the spared disks that are no volumes, and so appear nowhere else in a plan.
    pub(crate) fn spared_files(&self, cx: &Context) -> Vec<&str> {
        let plain = self
            .spared(cx)
            .into_iter()
            .filter(|it| !it.at("vDiskId").exists());
        plain.map(|it| it.text_at("backing.fileName")).collect()
    }

    pub(crate) async fn describe(&self, vcenter: &VCenter, cx: &Context) -> Result<Resource> {
        let Reference { id, .. } = &self.0.reference;
        let volumes = || self.volumes().map(|id| volume::key(vcenter, id));
        let mut resource = Resource::new(key(vcenter, id))
            .named(self.0.name())
            .tagged(marks::of_tags(
                vcenter.tags_on(cx, &self.0.reference).await?,
            ))
            .uses(folder::key(vcenter, &self.0.property("parent").text))
            .uses_all(volumes())
            .goes_before(machines_are_gone())
            .goes_before(only_tags_are_left());
        resource = volumes().fold(resource, Resource::detaches);
        resource.obstacle = self.obstacle(cx);
        // A template's disk is only a copy of a public image.
        if self.is_template() || (cx.data_policy() == Some(DataPolicy::Keep)) {
            return Ok(resource.without_data());
        }
        let own = self.disks().filter(|it| self.owns(it));
        let kibibytes = own.filter_map(|it| it.text_at("capacityInKB").parse::<u64>().ok());
        Ok(resource.with_size(kibibytes.fold(0, u64::saturating_add).saturating_mul(1024)))
    }
}

/// The files of all of a VM's disks.
pub(crate) fn files(vm: &Object) -> impl Iterator<Item = &str> {
    disks(vm).flat_map(files_of)
}

fn disks(vm: &Object) -> impl Iterator<Item = &Element> {
    let devices = vm.property(DEVICES).children.iter();
    devices.filter(|it| it.class == "VirtualDisk")
}

/// A disk's file, and those below it, as in a snapshot or a linked clone.
fn files_of(disk: &Element) -> impl Iterator<Item = &str> {
    let chain = std::iter::successors(disk.all("backing").next(), |it| it.all("parent").next());
    chain.map(|it| it.text_at("fileName"))
}

/// vSphere names a VM's disks `VM.vmdk` and `VM_N.vmdk`, adds `-00000N` after a snapshot, and puts them in its directory.
fn is_own_file(path: &str, vm: &str, home: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let Some((directory, file)) = path.rsplit_once('/') else {
        return false;
    };
    let Some(suffix) = file
        .strip_prefix(vm)
        .and_then(|it| it.strip_suffix(".vmdk"))
    else {
        return false;
    };
    let suffix = match suffix.split_once('-') {
        Some((before, snapshot)) if snapshot.len() == 6 && is_number(snapshot) => before,
        _ => suffix,
    };
    let is_at_home = home
        .rsplit_once('/')
        .is_some_and(|(own, _)| own == directory);
    is_at_home && (suffix.is_empty() || suffix.strip_prefix('_').is_some_and(is_number))
}

/// Without a `fileOperation`, the disk's file stays.
fn removal(disk: &Element) -> String {
    let fields = ["key", "controllerKey", "unitNumber", "capacityInKB"]
        .into_iter()
        .flat_map(|name| disk.all(name));
    let fields: String = fields.map(|it| text(&it.name, &it.text)).collect();
    format!(
        r#"<deviceChange><operation>remove</operation><device xsi:type="VirtualDisk">{fields}</device></deviceChange>"#
    )
}

pub(super) struct Machines;

#[async_trait]
impl KindHandler<VSphere> for Machines {
    fn name(&self) -> &str {
        KIND
    }

    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(5))
            .with_data(Data::Storage)
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let vcenter = vsphere.vcenter(key)?;
        match Machine::read(vcenter, cx, key.id()).await? {
            Some(machine) => machine.describe(vcenter, cx).await.map(Some),
            None => Ok(None),
        }
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        let vcenter = vsphere.vcenter(&item.key)?;
        let Some(machine) = Machine::read(vcenter, cx, item.key.id()).await? else {
            return Ok(Step::Gone);
        };
        if machine.0.property(DEVICES).children.is_empty() {
            let cause = "vCenter does not show the VM's devices, so destroying the VM might also \
                 delete someone else's disk";
            let hint = "The VM may still be being created, or its host or datastore may be \
                 unreachable.";
            return Err(Error::new(ErrorKind::Transient, cause).with_hint(hint));
        }
        if let Some(obstacle) = machine.obstacle(cx) {
            return Err(obstacle);
        }
        let removals: String = machine.spared(cx).into_iter().map(removal).collect();
        let (step, method, arguments) =
            if machine.0.property("runtime.powerState").text != "poweredOff" {
                (POWER_OFF, "PowerOffVM_Task", String::new())
            } else if !removals.is_empty() {
                vsphere.note_detached(machine.spared_files(cx));
                (
                    DETACH,
                    "ReconfigVM_Task",
                    format!("<spec>{removals}</spec>"),
                )
            } else {
                vsphere.note_destroyed(machine.own_files());
                ("", "Destroy_Task", String::new())
            };
        let task = vcenter
            .start(cx, Service::Vim, method, &machine.0.reference, &arguments)
            .await?;
        Ok(Step::Accepted(Some(format!("{step}{task}"))))
    }

    async fn operation(
        &self,
        vsphere: &VSphere,
        cx: &Context,
        item: &Item,
        token: &str,
    ) -> Result<Operation> {
        let Some(task) = [POWER_OFF, DETACH]
            .iter()
            .find_map(|step| token.strip_prefix(step))
        else {
            return follow(vsphere, cx, item, token).await;
        };
        Ok(match vsphere.vcenter(&item.key)?.task(cx, task).await? {
            Task::Running => Operation::Running,
            Task::Failed(error)
                if token.starts_with(DETACH) || error.code() != Some("InvalidPowerState") =>
            {
                Operation::Failed(error)
            }
            // The engine then asks for the next step.
            _ => Operation::Failed(Error::new(
                ErrorKind::Transient,
                "it is off, and not yet destroyed",
            )),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::is_own_file;

    #[test]
    fn a_disk_is_its_own_by_its_whole_name_and_its_directory() {
        let is_own = |path| is_own_file(path, "web-1", "[vsan] 5f3e/web-1.vmx");
        for path in ["[vsan] 5f3e/web-1.vmdk", "[vsan] 5f3e/web-1_2-000001.vmdk"] {
            assert!(is_own(path), "{path}");
        }
        for path in [
            "[vsan] 5f3e/web-10.vmdk",
            "[vsan] 5f3e/web-1_data.vmdk",
            "[vsan] 5f3e/web-1-2.vmdk",
            "[vsan] backup/web-1.vmdk",
            "[backup] 5f3e/web-1.vmdk",
            "",
        ] {
            assert!(!is_own(path), "{path}");
        }
    }
}
