//! Disks from the in-tree volume provisioner, which calls a cluster `ID-dynamic`, cut to 22 characters.

use std::collections::HashMap;

use teardown_core::Resource;

use crate::{clusters::id_in, compute::kinds::DISK};

const PREFIX_LENGTH: usize = 22;
const SUFFIX: &str = "-dynamic";

fn prefix_of(id: &str) -> String {
    id.chars()
        .chain(SUFFIX.chars())
        .take(PREFIX_LENGTH)
        .collect()
}

pub(crate) fn looks_like_prefix(text: &str) -> bool {
    text.chars().count() == PREFIX_LENGTH || text.ends_with(SUFFIX)
}

/// Whether [`Volumes::read_label`] could change anything, whatever the clusters.
pub(crate) fn may_have_old_label(resource: &Resource) -> bool {
    let mut ids = resource.tags.iter().filter_map(|(key, _)| id_in(key));
    resource.key.kind() == DISK && ids.any(looks_like_prefix)
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Maker {
    /// A cluster, and the key of its usual label.
    Known { id: String, label: String },
    /// The prefix fits more than one cluster, or has lost part of the id and so might.
    Doubtful,
}

/// Some clusters, by the provisioner's name for them.
#[derive(Debug, Default)]
pub(crate) struct Volumes(HashMap<String, Maker>);

impl Volumes {
    /// Each cluster is added once.
    pub(crate) fn add(&mut self, id: &str, label: &str) {
        let prefix = prefix_of(id);
        let maker = match self.0.get(&prefix) {
            // It is another cluster's usual label, which counts as it stands.
            Some(Maker::Known { id: other, .. }) if *other == prefix => return,
            None if prefix.starts_with(id) => Maker::Known {
                id: id.into(),
                label: label.into(),
            },
            _ if prefix == id => Maker::Known {
                id: id.into(),
                label: label.into(),
            },
            _ => Maker::Doubtful,
        };
        self.0.insert(prefix, maker);
    }

    /// Takes note of a cluster that is none of these.
    pub(crate) fn contest(&mut self, id: &str) {
        let prefix = prefix_of(id);
        if self
            .0
            .get(&prefix)
            .is_some_and(|maker| !matches!(maker, Maker::Known { id, .. } if *id == prefix))
        {
            self.0.insert(prefix, Maker::Doubtful);
        }
    }

    pub(crate) fn is_prefix(&self, text: &str) -> bool {
        self.0.contains_key(text)
    }

    /// Who made the disk, if it is called `PREFIX-pvc-UUID`.
    pub(crate) fn maker(&self, name: &str) -> Option<&Maker> {
        let (prefix, _) = name
            .rsplit_once("-pvc-")
            .filter(|(_, uuid)| uuid::Uuid::try_parse(uuid).is_ok())?;
        self.0.get(prefix)
    }

    /// Reads the provisioner's label as its cluster's usual one. A doubtful label counts neither way.
    pub(crate) fn read_label(&self, mut resource: Resource) -> Resource {
        if !may_have_old_label(&resource) {
            return resource;
        }
        let (listed, mut doubted) = (resource.tags.clone(), false);
        let labels = listed.iter().filter_map(|(key, value)| {
            match id_in(key).and_then(|id| self.0.get(id)) {
                Some(Maker::Known { id, label }) if value == "owned" && id_in(key) != Some(id) => {
                    Some((&**label, value))
                }
                Some(Maker::Doubtful) if value == "owned" => {
                    doubted = true;
                    None
                }
                _ => Some((key, value)),
            }
        });
        resource.tags = labels.collect();
        if doubted {
            resource.resembles_ours("its label has only the start of our id")
        } else {
            resource
        }
    }
}

#[cfg(test)]
mod tests {
    use teardown_core::Key;

    use super::*;

    /// Whose a disk labelled for `prefix` is then taken to be.
    fn read(ours: &[&str], others: &[&str], prefix: &str) -> Option<String> {
        let mut volumes = Volumes::default();
        ours.iter()
            .for_each(|id| volumes.add(id, &format!("capg-cluster-{id}")));
        others.iter().for_each(|id| volumes.contest(id));
        let label = [(format!("kubernetes-io-cluster-{prefix}"), "owned")];
        let disk = volumes.read_label(Resource::new(Key::new(DISK, "", "disk")).tagged(label));
        disk.tags
            .iter()
            .find_map(|(key, _)| id_in(key))
            .map(str::to_owned)
    }

    #[test]
    fn a_label_counts_only_if_it_fits_one_cluster_alone() {
        assert_eq!(
            read(&["demo-x7k2p"], &[], "demo-x7k2p-dynamic").unwrap(),
            "demo-x7k2p"
        );
        assert_eq!(
            read(
                &["twenty-one-characters-x7k2p"],
                &[],
                "twenty-one-characters-"
            ),
            None
        );

        let (id, neighbour, prefix) = (
            "fifteen-letters-x7k2p",
            "fifteen-letters-x7k2p-q9w8z",
            "fifteen-letters-x7k2p-",
        );
        assert_eq!(read(&[id], &[], prefix).unwrap(), id);
        assert_eq!(read(&[id], &[neighbour], prefix), None);
        assert_eq!(read(&[id, neighbour], &[], prefix), None);
        assert_eq!(read(&[neighbour, id], &[], prefix), None);
    }

    #[test]
    fn an_id_as_long_as_a_prefix_keeps_its_label() {
        let (id, longer) = ("sixteen-letters0-x7k2p", "sixteen-letters0-x7k2p-eu");
        for (ours, others) in [
            (&[id, longer][..], &[][..]),
            (&[longer, id], &[]),
            (&[id], &[longer]),
        ] {
            assert_eq!(read(ours, others, id).unwrap(), id);
        }
    }
}
