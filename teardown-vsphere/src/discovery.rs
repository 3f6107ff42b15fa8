//! Finds a cluster in one vCenter.

use std::collections::BTreeSet;

use futures::{future::try_join_all, join};
use teardown_core::{Context, Gap, Key, Resource, Result, Sink};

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
            (vm::CLASS, &["name"]),
            (folder::CLASS, &["name"]),
            (placement::CLASS, &[placement::CONFIGURATION]),
        ];
        let (tagged, all) = join!(self.tags(), self.vcenter.inventory(self.cx, &wanted));
        let (tagged, all) = (tagged?, all?);
        let is_of = |it: &&Object| it.reference.class == placement::CLASS;
        for cluster in all.iter().filter(is_of) {
            for resource in placement::describe(self.vsphere, self.vcenter, cluster) {
                self.sink.found(self.with_likeness(resource, &tagged));
            }
        }

        // A tag on anything else, such as a datastore or a pool, proves nothing.
        let is_ownable = |it: &&Reference| [vm::CLASS, folder::CLASS].contains(&it.class.as_str());
        let mut objects: BTreeSet<Reference> =
            tagged.objects.iter().filter(is_ownable).cloned().collect();
        let alike = all.iter().filter(|it| self.is_alike(&it.name(), &tagged));
        objects.extend(alike.map(|it| it.reference.clone()));
        let contents = try_join_all(objects.iter().map(|it| self.send(it, &tagged))).await?;

        let strangers = contents
            .iter()
            .flatten()
            .filter(|(child, _)| !objects.contains(child));
        let send_stranger = async |(child, parent): &(Reference, Key)| {
            let found = folder::describe_child(self.vcenter, self.cx, child).await?;
            found
                .into_iter()
                .for_each(|it| self.sink.found(it.uses(parent.clone())));
            Ok(())
        };
        try_join_all(strangers.map(send_stranger)).await.map(drop)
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

    /// Sends a VM or folder. For a tagged folder, it gives each child with that folder's key.
    async fn send(&self, object: &Reference, tagged: &Tagged) -> Result<Vec<(Reference, Key)>> {
        let Self {
            vcenter, cx, sink, ..
        } = *self;
        let has_tag = tagged.objects.contains(object);
        let mut children = Vec::new();
        let resource = if object.class == vm::CLASS {
            let Some(machine) = Machine::read(vcenter, cx, &object.id).await? else {
                return Ok(children);
            };
            let spared = machine.spared_files(cx);
            if has_tag && !spared.is_empty() {
                let name = machine.0.name();
                sink.note(format!(
                    "These disks are detached from {name}, and stay: {}",
                    spared.join(", ")
                ));
            }
            machine.describe(vcenter, cx).await?
        } else {
            let Some(folder) = Folder::read(vcenter, cx, &object.id).await? else {
                return Ok(children);
            };
            let key = folder::key(vcenter, &object.id);
            children.extend(
                folder
                    .children()
                    .filter(|_| has_tag)
                    .map(|it| (it, key.clone())),
            );
            folder.describe(vcenter, cx).await?
        };
        sink.found(match has_tag {
            true => resource.uses_all(tagged.tag_keys.clone()),
            false => self.with_likeness(resource, tagged),
        });
        Ok(children)
    }

    fn is_alike(&self, name: &str, tagged: &Tagged) -> bool {
        marks::has_prefix(name, &self.vsphere.infra_id)
            && !tagged
                .longer_ids
                .iter()
                .any(|id| marks::has_prefix(name, id))
    }

    fn with_likeness(&self, resource: Resource, tagged: &Tagged) -> Resource {
        match self.is_alike(resource.name.as_deref().unwrap_or_default(), tagged) {
            true => resource.resembles_ours("its name begins with the cluster's id"),
            false => resource,
        }
    }
}
