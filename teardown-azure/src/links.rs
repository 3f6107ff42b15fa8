//! Reads what a resource points at. Any string in its properties that is an id is a link.

use serde_json::Value;
use teardown_core::Key;

use crate::{id, types};

/// In any type, these say where it came from, who uses it, or whom its firewall admits.
const NO_LINKS: [&str; 11] = [
    "creationData",
    "source",
    "sourceVirtualMachine",
    "virtualNetworkPeerings",
    "privateEndpointConnections",
    "serviceAssociationLinks",
    "resourceNavigationLinks",
    "flowLogs",
    "createdBy",
    "virtualNetworkRules",
    "resourceAccessRules",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    /// Deleting the resource that has the link also deletes the link's target.
    TakesAlong,
    Uses,
    /// Azure lets the target go first.
    Needs,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    /// It may be a part that is not listed by itself, such as a subnet.
    pub(crate) target: Key,
    pub(crate) hold: Hold,
}

pub(crate) fn of(key: &Key, body: &Value) -> Vec<Link> {
    let of_type = types::of(key.kind());
    // In an unknown type, an id may name one of the resource's users, and a `Uses` link would then make a cycle.
    let hold = if of_type.version.is_some() {
        Hold::Uses
    } else {
        Hold::Needs
    };
    let mut walk = Walk {
        key,
        users: of_type.users,
        links: Vec::new(),
    };
    walk.visit(&body["properties"], hold);
    let identities = body["identity"]["userAssignedIdentities"].as_object();
    for identity in identities.into_iter().flat_map(|it| it.keys()) {
        walk.add(identity, Hold::Uses);
    }
    walk.links.sort();
    walk.links
        .dedup_by(|later, first| later.target == first.target);
    walk.links
}

/// The vaults and storage accounts that it names by URL: the kind and name of each.
pub(crate) fn hosts(value: &Value) -> Vec<(&'static str, String)> {
    match value {
        Value::Array(items) => items.iter().flat_map(hosts).collect(),
        Value::Object(fields) => {
            let links = fields
                .iter()
                .filter(|(name, _)| !NO_LINKS.contains(&name.as_str()));
            links.flat_map(|(_, inner)| hosts(inner)).collect()
        }
        Value::String(text) => {
            let host = text.strip_prefix("https://").unwrap_or_default();
            let found = match host.splitn(3, '.').collect::<Vec<_>>()[..] {
                [name, "vault", _] => Some((types::VAULT, name)),
                [name, "blob" | "dfs" | "file" | "queue" | "table", _] => {
                    Some((types::STORAGE_ACCOUNT, name))
                }
                _ => None,
            };
            Vec::from_iter(found.map(|(kind, name)| (kind, name.to_lowercase())))
        }
        _ => Vec::new(),
    }
}

/// The group in which a managed cluster has its machines.
pub(crate) fn managed_group(key: &Key, body: &Value) -> Option<Key> {
    let properties = &body["properties"];
    match key.kind() {
        types::AKS => {
            let own = id::group_of(key)?;
            let (groups, _) = own.id().rsplit_once('/')?;
            id::key(&format!(
                "{groups}/{}",
                properties["nodeResourceGroup"].as_str()?
            ))
        }
        types::ARO => id::key(properties["clusterProfile"]["resourceGroupId"].as_str()?),
        _ => None,
    }
}

struct Walk<'a> {
    key: &'a Key,
    users: &'a [&'a str],
    links: Vec<Link>,
}

impl Walk<'_> {
    fn add(&mut self, text: &str, hold: Hold) {
        let target = id::key(text)
            .filter(|it| it.kind() != types::GROUP && !id::is_within(it.id(), self.key.id()));
        self.links
            .extend(target.map(|target| Link { target, hold }));
    }

    fn visit(&mut self, value: &Value, hold: Hold) {
        match value {
            Value::String(text) => self.add(text, hold),
            Value::Array(items) => items.iter().for_each(|it| self.visit(it, hold)),
            Value::Object(fields) => {
                let option = [&value["deleteOption"], &value["properties"]["deleteOption"]];
                let goes_along = option.iter().any(|it| {
                    it.as_str()
                        .is_some_and(|it| it.eq_ignore_ascii_case("delete"))
                });
                for (name, inner) in fields {
                    let is_named = |it: &&str| it.eq_ignore_ascii_case(name);
                    if NO_LINKS.iter().chain(self.users).any(is_named) {
                        continue;
                    }
                    match name.as_str() {
                        "id" if goes_along => self.visit(inner, Hold::TakesAlong),
                        "managedDisk" if goes_along => {
                            self.visit(&inner["id"], Hold::TakesAlong);
                            self.visit(inner, hold);
                        }
                        "networkInterfaces" if self.key.kind().starts_with("network:private") => {
                            self.visit(inner, Hold::TakesAlong)
                        }
                        "imageReference" => self.visit(inner, Hold::Needs),
                        _ => self.visit(inner, hold),
                    }
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Hold::*, *};

    #[test]
    fn a_machine_takes_along_its_disk_but_not_what_encrypts_it() {
        let at =
            |rest: &str| format!("/subscriptions/s/resourceGroups/g/providers/Microsoft.{rest}");
        let disk = json!({"id": at("Compute/disks/os"), "diskEncryptionSet": {"id": at("Compute/diskEncryptionSets/set")}});
        let body = json!({"properties": {
            "storageProfile": {"osDisk": {"deleteOption": "Delete", "managedDisk": disk}},
            "networkProfile": {"networkInterfaces": [
                {"id": at("Network/networkInterfaces/a"), "properties": {"deleteOption": "Delete"}},
                {"id": at("Network/networkInterfaces/b"), "properties": {"deleteOption": "Detach"}},
            ]},
        }});
        let links = of(&id::key(&at("Compute/virtualMachines/web")).unwrap(), &body);
        let links: Vec<_> = links
            .iter()
            .map(|it| (id::name(&it.target), it.hold))
            .collect();
        assert_eq!(
            links,
            [
                ("set", Uses),
                ("os", TakesAlong),
                ("a", TakesAlong),
                ("b", Uses)
            ]
        );
    }
}
