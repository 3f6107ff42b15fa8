//! Finds a cluster in one vCenter.

use std::collections::{BTreeSet, HashMap};

use futures::{future::try_join_all, join};
use teardown_core::{Context, ErrorKind, Gap, Key, Resource, Result, Sink};

use crate::{
    VSphere,
    api::{Label, Object, Reference, VCenter},
    kinds::{
        folder::{self, Folder},
        label::{self, TAGS},
        placement, policy,
        vm::{self, Machine},
        volume,
    },
    marks,
};

pub(crate) struct Discovery<'a> {
    vsphere: &'a VSphere,
    vcenter: &'a VCenter,
    cx: &'a Context,
    sink: &'a Sink,
}

/// What the tags say.
#[derive(Default)]
struct Tagged {
    /// The cluster's tag, as each vCenter would know it, since linked ones share their tags.
    tag_keys: Vec<Key>,
    objects: BTreeSet<Reference>,
    /// The other clusters whose ids begin with ours.
    longer_ids: Vec<String>,
}

/// By a disk's file, the VMs that have it attached or are linked clones of it.
type Borrowers = HashMap<String, Vec<Reference>>;

fn borrowers(all: &[Object]) -> Borrowers {
    let mut borrowers = Borrowers::new();
    for object in all {
        for file in vm::files(object) {
            borrowers
                .entry(file.into())
                .or_default()
                .push(object.reference.clone());
        }
    }
    borrowers
}

impl<'a> Discovery<'a> {
    pub(crate) fn new(
        vsphere: &'a VSphere,
        vcenter: &'a VCenter,
        cx: &'a Context,
        sink: &'a Sink,
    ) -> Self {
        Self {
            vsphere,
            vcenter,
            cx,
            sink,
        }
    }

    pub(crate) async fn run(self) {
        let Self {
            vsphere,
            vcenter,
            cx,
            sink,
        } = self;
        let (inventory, volumes, policies) = join!(
            self.inventory(),
            volume::of_cluster(vcenter, cx, &vsphere.infra_id),
            policy::list(vsphere, vcenter, cx, |_| true),
        );
        if let Err(error) = inventory {
            sink.gap(Gap::new("", error));
        }
        // An unseen volume is detached like any other, so these gaps hold no VM.
        let later = [policy::KIND, TAGS.kind, label::CATEGORIES.kind];
        for (kind, listing) in [(volume::KIND, volumes), (policy::KIND, policies)] {
            match listing {
                Ok(found) => found.into_iter().for_each(|it| sink.found(it)),
                Err(error) => sink.gap(Gap::new(kind, error).holding_only(later)),
            }
        }
    }

    async fn inventory(&self) -> Result<()> {
        let wanted: [(&str, &[&str]); 3] = [
            (vm::CLASS, &["name", vm::DEVICES]),
            (folder::CLASS, &["name"]),
            (placement::CLASS, &["name", placement::CONFIGURATION]),
        ];
        let (tagged, all) = join!(self.tags(), self.vcenter.inventory(self.cx, &wanted));
        let (tagged, all) = (tagged?, all?);
        self.check(&all)?;
        for cluster in all
            .iter()
            .filter(|it| it.reference.class == placement::CLASS)
        {
            for resource in placement::describe(self.vsphere, self.vcenter, cluster) {
                self.sink.found(self.with_likeness(resource, &tagged));
            }
        }

        // A tag on anything else, such as a datastore or a pool, proves nothing.
        let is_ownable = |it: &Reference| [vm::CLASS, folder::CLASS].contains(&it.class.as_str());
        let alike = all.iter().filter(|it| self.is_alike(&it.name(), &tagged));
        let candidates = tagged.objects.iter().chain(alike.map(|it| &it.reference));
        let objects: BTreeSet<&Reference> = candidates.filter(|it| is_ownable(it)).collect();
        let borrowers = borrowers(&all);
        let holds = try_join_all(Vec::from_iter(
            objects.iter().map(|it| self.send(it, &tagged, &borrowers)),
        ))
        .await?;
        let send_holder = async |(holder, held): &(Reference, Key)| {
            let found = folder::describe_child(self.vcenter, self.cx, holder).await?;
            found
                .into_iter()
                .for_each(|it| self.sink.found(it.uses(held.clone())));
            Ok(())
        };
        // A VM or folder that was sent has named its own parent.
        let is_new = |(holder, held): &&(Reference, Key)| {
            held.kind() == vm::KIND || !objects.contains(holder)
        };
        try_join_all(Vec::from_iter(
            holds.iter().flatten().filter(is_new).map(send_holder),
        ))
        .await
        .map(drop)
    }

    /// The installer's rights need not cover every VM and compute cluster that the user can see by name.
    fn check(&self, all: &[Object]) -> Result<()> {
        let mut denied = 0;
        for object in all {
            match object.check() {
                Err(error)
                    if error.kind() == ErrorKind::Denied && object.property("name").exists() =>
                {
                    denied += 1
                }
                other => other?,
            }
        }
        if denied > 0 {
            self.sink.note(format!(
                "The user may not read the disks, groups or rules of {denied} VMs or compute clusters in {}",
                self.vcenter.address()
            ));
        }
        Ok(())
    }

    async fn tags(&self) -> Result<Tagged> {
        let infra_id = &self.vsphere.infra_id;
        let own_name = marks::category_name(infra_id);
        let mut tagged = Tagged::default();
        for category in self.vcenter.categories(self.cx).await? {
            if category.name == own_name {
                self.send_category(&category, &mut tagged).await?;
            } else if let Some(rest) = category.name.strip_prefix(&own_name) {
                tagged.longer_ids.push(format!("{infra_id}{rest}"));
            }
        }
        Ok(tagged)
    }

    async fn send_category(&self, category: &Label, tagged: &mut Tagged) -> Result<()> {
        let Self {
            vsphere,
            vcenter,
            cx,
            sink,
        } = *self;
        let tags = vcenter.tags_in(cx, &category.id).await?;
        sink.found(label::describe_category(vsphere, vcenter, category, &tags));
        for tag in &tags {
            sink.found(label::describe_tag(vsphere, vcenter, tag, category));
            if tag.name == vsphere.infra_id {
                tagged
                    .objects
                    .extend(vcenter.objects_with(cx, &tag.id).await?);
                tagged
                    .tag_keys
                    .extend(vsphere.vcenters.iter().map(|it| TAGS.key(it, &tag.id)));
            }
        }
        Ok(())
    }

    /// Sends a VM or folder. If it has the tag, it gives each object that holds it, with its own key.
    async fn send(
        &self,
        object: &Reference,
        tagged: &Tagged,
        borrowers: &Borrowers,
    ) -> Result<Vec<(Reference, Key)>> {
        let Self {
            vcenter, cx, sink, ..
        } = *self;
        let has_tag = tagged.objects.contains(object);
        let (resource, mut holders) = if object.class == vm::CLASS {
            let Some(machine) = Machine::read(vcenter, cx, &object.id).await? else {
                return Ok(Vec::new());
            };
            let spared = machine.spared_files(cx);
            if has_tag && !spared.is_empty() {
                let name = machine.0.name();
                sink.note(format!(
                    "These disks are detached from {name}, and stay: {}",
                    spared.join(", ")
                ));
            }
            let users = machine
                .own_files()
                .filter_map(|it| borrowers.get(it))
                .flatten();
            let others = BTreeSet::from_iter(users.filter(|it| *it != object).cloned());
            (machine.describe(vcenter, cx).await?, others)
        } else {
            let folder = Folder::read(vcenter, cx, &object.id).await?;
            let Some(folder) = folder.filter(|it| !it.is_built_in()) else {
                return Ok(Vec::new());
            };
            (
                folder.describe(vcenter, cx).await?,
                folder.children().collect(),
            )
        };
        let key = resource.key.clone();
        if has_tag {
            sink.found(resource.uses_all(tagged.tag_keys.clone()));
        } else {
            sink.found(self.with_likeness(resource, tagged));
            holders.clear();
        }
        Ok(holders.into_iter().map(|it| (it, key.clone())).collect())
    }

    fn is_alike(&self, name: &str, tagged: &Tagged) -> bool {
        marks::has_prefix(name, &self.vsphere.infra_id)
            && !tagged
                .longer_ids
                .iter()
                .any(|id| marks::has_prefix(name, id))
    }

    fn with_likeness(&self, resource: Resource, tagged: &Tagged) -> Resource {
        let name = resource.name.clone().unwrap_or_default();
        match self.is_alike(&name, tagged) {
            true => resource.resembles_ours(format!(
                "its name, {name}, begins with the cluster's id, but that proves nothing"
            )),
            false => resource,
        }
    }
}
