//! A compute cluster's VM groups, and the rules that place them on hosts.
//!
//! The installer names both `ID-FAILURE_DOMAIN`. A longer cluster id can begin the same way, so only the members prove
//! ownership.

use teardown_core::{
    Context, Item, Key, Kind, Resource, Result, Step, async_trait,
    kit::{KindHandler, Operation},
};

use super::{follow, only_tags_are_left, vm};
use crate::{
    VSphere,
    api::{Element, Object, Reference, Service, VCenter, text},
    marks,
};

pub(crate) const CLASS: &str = "ClusterComputeResource";
pub(crate) const CONFIGURATION: &str = "configurationEx";

/// A resource's id is its compute cluster's id, a slash, and its key in the cluster's configuration.
pub(crate) struct Placements {
    pub(crate) kind: &'static str,
    /// The element of a change that removes one.
    spec: &'static str,
    /// The XML type of that key.
    key_type: &'static str,
}

pub(crate) const GROUPS: Placements = Placements {
    kind: "vsphere:vm-group",
    spec: "groupSpec",
    key_type: "xsd:string",
};
pub(crate) const RULES: Placements = Placements {
    kind: "vsphere:rule",
    spec: "rulesSpec",
    key_type: "xsd:int",
};

/// Every VM group and rule of a compute cluster.
pub(crate) fn describe(vsphere: &VSphere, vcenter: &VCenter, cluster: &Object) -> Vec<Resource> {
    let key = |of: &Placements, id: &str| {
        Key::new(
            of.kind,
            vcenter.address(),
            &format!("{}/{id}", cluster.reference.id),
        )
    };
    let members = |it: &Element| Vec::from_iter(it.all("vm").map(|it| vm::key(vcenter, &it.text)));
    let configuration = cluster.property(CONFIGURATION);
    let mut found = Vec::new();
    for group in configuration
        .all("group")
        .filter(|it| it.class == "ClusterVmGroup")
    {
        let name = group.text_at("name");
        let resource = Resource::new(key(&GROUPS, name)).named(name);
        found.push(claim(
            vsphere,
            resource,
            members(group),
            "all of its VMs are the cluster's",
        ));
    }
    for rule in configuration.all("rule") {
        let groups = ["vmGroupName", "vmGroup", "dependsOnVmGroup"].map(|it| rule.text_at(it));
        let groups: Vec<Key> = groups
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| key(&GROUPS, it))
            .collect();
        let mut resource = Resource::new(key(&RULES, rule.text_at("key")))
            .named(rule.text_at("name"))
            .uses_all(groups.clone());
        resource.incarnation = rule.all("ruleUuid").next().map(|it| it.text.clone());
        found.push(claim(
            vsphere,
            resource,
            [groups, members(rule)].concat(),
            "it places only the cluster's VMs",
        ));
    }
    found
}

fn claim(vsphere: &VSphere, resource: Resource, members: Vec<Key>, reason: &str) -> Resource {
    let name = resource.name.as_deref().unwrap_or_default();
    if !marks::has_prefix(name, &vsphere.infra_id) {
        return resource;
    }
    let resource = resource.goes_before(only_tags_are_left());
    if members.is_empty() {
        return resource;
    }
    let resource = members.iter().cloned().fold(resource, Resource::needed_by);
    resource.derived_from(
        members,
        format!("its name begins with the cluster's id, and {reason}"),
    )
}

fn cluster_and_id(key: &Key) -> (Reference, &str) {
    let (cluster, id) = key.id().split_once('/').unwrap_or_default();
    (Reference::new(CLASS, cluster), id)
}

#[async_trait]
impl KindHandler<VSphere> for Placements {
    fn name(&self) -> &str {
        self.kind
    }

    /// A compute cluster takes one change at a time.
    fn kind(&self) -> Kind {
        Kind::default().with_concurrency(1)
    }

    async fn get(&self, vsphere: &VSphere, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let vcenter = vsphere.vcenter(key)?;
        let cluster = vcenter
            .read(cx, &cluster_and_id(key).0, &[CONFIGURATION])
            .await?;
        let mut all = cluster.iter().flat_map(|it| describe(vsphere, vcenter, it));
        Ok(all.find(|it| it.key == *key))
    }

    async fn delete(&self, vsphere: &VSphere, cx: &Context, item: &Item) -> Result<Step> {
        // vCenter refuses to remove what is not there as an invalid argument.
        if self.get(vsphere, cx, &item.key).await?.is_none() {
            return Ok(Step::Gone);
        }
        let (cluster, id) = cluster_and_id(&item.key);
        let Self { spec, key_type, .. } = self;
        let id = quick_xml::escape::escape(id);
        let removal = format!(
            r#"<{spec}><operation>remove</operation><removeKey xsi:type="{key_type}">{id}</removeKey></{spec}>"#
        );
        // Without `modify`, the change would replace the whole configuration.
        let arguments = format!(
            r#"<spec xsi:type="ClusterConfigSpecEx">{removal}</spec>{}"#,
            text("modify", true)
        );
        let vcenter = vsphere.vcenter(&item.key)?;
        let task = vcenter
            .start(
                cx,
                Service::Vim,
                "ReconfigureComputeResource_Task",
                &cluster,
                &arguments,
            )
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
