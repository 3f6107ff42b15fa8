//! A subnet's link to its NAT gateway, security group or route table. In a shared network, only the link is ours.

use reqwest::Method;
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Item, Key, Resource, Result, Step};

use crate::{
    Azure,
    client::{Service, items},
    id,
    types::{self, SUBNET_LINK},
};

pub(crate) const PROPERTIES: [&str; 3] = ["natGateway", "networkSecurityGroup", "routeTable"];

/// The link in one of a subnet's properties, and its target. Its id is the subnet's, and then the property's name.
pub(crate) fn link(subnet: &Key, body: &Value, property: &str) -> Option<(Resource, Key)> {
    let target = id::key(body["properties"][property]["id"].as_str()?)?;
    let key = Key::new(
        SUBNET_LINK,
        subnet.scope(),
        &format!("{}/{property}", subnet.id()),
    );
    let name = format!("{} to {}", id::name(subnet), id::name(&target));
    Some((
        Resource::new(key).named(name).with_incarnation(target.id()),
        target,
    ))
}

/// The lists in which a subnet names its users, whether or not the caller may read those.
const USERS: [&str; 6] = [
    "ipConfigurations",
    "privateEndpoints",
    "ipConfigurationProfiles",
    "applicationGatewayIPConfigurations",
    "serviceAssociationLinks",
    "resourceNavigationLinks",
];

/// The id of each user of a subnet, or of a part of it.
pub(crate) fn users(subnet: &Value) -> impl Iterator<Item = &str> {
    let entries = USERS
        .iter()
        .flat_map(|list| items(&subnet["properties"][list]));
    entries.filter_map(|it| it["properties"]["link"].as_str().or(it["id"].as_str()))
}

pub(crate) fn has_a_stranger(user: &str) -> Error {
    let error = Error::new(
        ErrorKind::Protected,
        format!("its subnet is also used by {user}, which is not known to be ours"),
    );
    error.with_hint(
        "Give the subnet another NAT gateway, network security group or route table \
         in place of ours, then run again.",
    )
}

fn split(link: &Key) -> Result<(Key, &str)> {
    let parts = link
        .id()
        .rsplit_once('/')
        .and_then(|(subnet, property)| Some((id::key(subnet)?, property)));
    parts.ok_or_else(|| Error::new(ErrorKind::Invalid, "its id names no subnet"))
}

fn version() -> &'static str {
    types::of(SUBNET_LINK).version.unwrap_or_default()
}

async fn read_subnet(azure: &Azure, cx: &Context, subnet: &Key) -> Result<Value> {
    let request = azure.client.read(
        subnet.id(),
        version(),
        "microsoft.network/virtualnetworks/subnets",
    );
    Ok(azure.client.call(cx, &request).await?.body)
}

pub(crate) async fn get(azure: &Azure, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    let (subnet, property) = split(key)?;
    let body = read_subnet(azure, cx, &subnet).await?;
    Ok(link(&subnet, &body, property).map(|(resource, _)| resource))
}

/// A PUT replaces the whole subnet, so it sends back all that was read, on condition that nothing has changed.
pub(crate) async fn delete(azure: &Azure, cx: &Context, item: &Item) -> Result<Step> {
    let (subnet, property) = split(&item.key)?;
    let mut body = read_subnet(azure, cx, &subnet).await?;
    let now = link(&subnet, &body, property).and_then(|(resource, _)| resource.incarnation);
    if now != item.incarnation {
        return Err(Error::new(
            ErrorKind::NotFound,
            "the subnet no longer has that link",
        ));
    }
    let was_judged = |user: &&str| {
        let learnt = azure.groups.learnt();
        id::key(user).is_some_and(|it| id::lineage(&it).any(|it| learnt.judged.contains(&it)))
    };
    if let Some(newcomer) = users(&body).find(|it| !was_judged(it)) {
        return Err(has_a_stranger(newcomer));
    }
    if let Some(properties) = body["properties"].as_object_mut() {
        properties.remove(property);
    }
    let action = "microsoft.network/virtualnetworks/subnets/write";
    let request = azure
        .client
        .request(Service::ResourceManager, Method::PUT, subnet.id(), action);
    let request = request
        .query("api-version", version())
        .if_match(body["etag"].as_str());
    let reply = azure.client.call(cx, &request.body(body)).await?;
    Ok(azure.operations.step(&azure.client, &reply))
}
