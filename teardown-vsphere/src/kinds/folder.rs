//! Folders. A destroy takes along all that is inside, and has no form that needs the folder to be empty.

use futures::future::try_join_all;
use teardown_core::{
    Context, Error, ErrorKind, Item, Key, Resource, Result, Step, async_trait,
    kit::{KindHandler, Operation},
};

use super::{follow, only_tags_are_left, vm};
use crate::{
    VSphere,
    api::{Element, Object, Reference, Service, VCenter},
    marks,
};

pub(crate) const KIND: &str = "vsphere:folder";
pub(crate) const CLASS: &str = "Folder";

pub(crate) fn key(vcenter: &VCenter, id: &str) -> Key {
    Key::new(KIND, vcenter.address(), id)
}

pub(crate) struct Folder(Object);

impl Folder {
    pub(crate) async fn read(vcenter: &VCenter, cx: &Context, id: &str) -> Result<Option<Self>> {
        let paths = ["name", "parent", "childEntity"];
        Ok(vcenter
            .read(cx, &Reference::new(CLASS, id), &paths)
            .await?
            .map(Self))
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = Reference> {
        self.0
            .property("childEntity")
            .children
            .iter()
            .map(Element::reference)
    }

    /// A datacenter's own folder cannot be deleted, and the installer never makes it.
    pub(crate) fn is_built_in(&self) -> bool {
        self.0.property("parent").reference().class != CLASS
    }

    pub(crate) async fn describe(&self, vcenter: &VCenter, cx: &Context) -> Result<Resource> {
        let parent = self.0.property("parent").reference();
        let resource = Resource::new(key(vcenter, &self.0.reference.id))
            .named(self.0.name())
            .tagged(marks::of_tags(
                vcenter.tags_on(cx, &self.0.reference).await?,
            ))
            .goes_before(only_tags_are_left());
        Ok(resource.uses(key(vcenter, &parent.id)))
    }
}

/// Any object of the inventory, as a resource. `None` if it has gone.
pub(crate) async fn describe_child(
    vcenter: &VCenter,
    cx: &Context,
    child: &Reference,
) -> Result<Option<Resource>> {
    match child.class.as_str() {
        vm::CLASS => match vm::Machine::read(vcenter, cx, &child.id).await? {
            Some(machine) => machine.describe(vcenter, cx).await.map(Some),
            None => Ok(None),
        },
        CLASS => match Folder::read(vcenter, cx, &child.id).await? {
            Some(folder) => folder.describe(vcenter, cx).await.map(Some),
            None => Ok(None),
        },
        class => {
            let object = vcenter.read(cx, child, &["name"]).await?;
            let key = Key::new(
                &format!("vsphere:{}", class.to_lowercase()),
                vcenter.address(),
                &child.id,
            );
            Ok(object.map(|it| Resource::new(key).named(it.name())))
        }
    }
}

pub(crate) async fn holders(vcenter: &VCenter, cx: &Context, key: &Key) -> Result<Vec<Resource>> {
    let folder = Folder::read(vcenter, cx, key.id()).await?;
    let children: Vec<Reference> = folder.iter().flat_map(Folder::children).collect();
    let found = try_join_all(children.iter().map(|it| describe_child(vcenter, cx, it))).await?;
    Ok(found.into_iter().flatten().collect())
}

pub(super) struct Folders;

#[async_trait]
impl KindHandler<VSphere> for Folders {
    fn name(&self) -> &str {
        KIND
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        describe_child(vsphere.vcenter(key)?, cx, &Reference::new(CLASS, key.id())).await
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        let vcenter = vsphere.vcenter(&item.key)?;
        let Some(folder) = Folder::read(vcenter, cx, item.key.id()).await? else {
            return Ok(Step::Gone);
        };
        if folder.children().next().is_some() {
            return Err(Error::new(
                ErrorKind::InUse,
                "it is not empty, and destroying it would also delete its contents",
            ));
        }
        let task = vcenter
            .start(cx, Service::Vim, "Destroy_Task", &folder.0.reference, "")
            .await?;
        Ok(Step::Accepted(Some(task)))
    }

    async fn operation(
        &self,
        vsphere: &VSphere,
        cx: &Context,
        item: &Item,
        task: &str,
    ) -> Result<Operation> {
        follow(vsphere, cx, item, task).await
    }
}
