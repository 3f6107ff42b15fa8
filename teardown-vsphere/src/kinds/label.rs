//! The cluster's tag, and its category.

use teardown_core::{
    Context, Item, Key, Kind, Resource, Result, Step, async_trait, kit::KindHandler,
};

use super::only_tags_are_left;
use crate::{
    VSphere,
    api::{Label, VCenter},
    marks,
};

pub(crate) struct Labels {
    pub(crate) kind: &'static str,
    collection: &'static str,
}

pub(crate) const TAGS: Labels = Labels {
    kind: "vsphere:tag",
    collection: "tag",
};
pub(crate) const CATEGORIES: Labels = Labels {
    kind: "vsphere:tag-category",
    collection: "category",
};

impl Labels {
    pub(crate) fn key(&self, vcenter: &VCenter, id: &str) -> Key {
        Key::new(self.kind, vcenter.address(), id)
    }
}

/// A category's delete takes along all of its tags.
pub(crate) fn describe_category(
    vsphere: &VSphere,
    vcenter: &VCenter,
    category: &Label,
    tags: &[Label],
) -> Resource {
    let resource = Resource::new(CATEGORIES.key(vcenter, &category.id))
        .named(&category.name)
        .goes_after(only_tags_are_left());
    let tags = tags.iter().map(|it| TAGS.key(vcenter, &it.id));
    let resource = tags.fold(resource, |it, tag| it.takes_along(tag.clone()).used_by(tag));
    if category.name != marks::category_name(&vsphere.infra_id) {
        return resource;
    }
    resource.part_of_named(
        marks::cluster_key(&vsphere.infra_id),
        "its whole name is that of the installer's category",
    )
}

pub(crate) fn describe_tag(
    vsphere: &VSphere,
    vcenter: &VCenter,
    tag: &Label,
    category: &Label,
) -> Resource {
    let resource = Resource::new(TAGS.key(vcenter, &tag.id))
        .named(&tag.name)
        .goes_after(only_tags_are_left());
    if tag.name != vsphere.infra_id || category.name != marks::category_name(&vsphere.infra_id) {
        return resource;
    }
    resource.part_of_named(
        marks::cluster_key(&vsphere.infra_id),
        "it and its category have the installer's whole names",
    )
}

#[async_trait]
impl KindHandler<VSphere> for Labels {
    fn name(&self) -> &str {
        self.kind
    }

    /// A tag is a container. Deleting it removes it from any object that was tagged since the listing, and no run could
    /// then find that object.
    fn kind(&self) -> Kind {
        Kind::default().with_container(true)
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let vcenter = vsphere.vcenter(key)?;
        let Some(label) = vcenter.label(cx, self.collection, key.id()).await? else {
            return Ok(None);
        };
        if self.kind == CATEGORIES.kind {
            let tags = vcenter.tags_in(cx, &label.id).await?;
            return Ok(Some(describe_category(vsphere, vcenter, &label, &tags)));
        }
        let category = vcenter
            .label(cx, CATEGORIES.collection, &label.category)
            .await?;
        Ok(category.map(|it| describe_tag(vsphere, vcenter, &label, &it)))
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        let vcenter = vsphere.vcenter(&item.key)?;
        vcenter
            .delete_label(cx, self.collection, item.key.id())
            .await?;
        Ok(Step::Gone)
    }
}
