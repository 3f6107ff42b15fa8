//! A TKGI cluster's id, and what BOSH and NSX-T know the cluster by.

use std::str::FromStr;

use teardown_core::{Owner, StartError};
use uuid::Uuid;

use crate::{Bosh, Nsx};

const DEPLOYMENT_PREFIX: &str = "service-instance_";

pub(crate) fn deployment_of(id: &str) -> String {
    format!("{DEPLOYMENT_PREFIX}{id}")
}

/// A TKGI cluster. It is parsed from the UUID that `tkgi cluster NAME` prints, or from its deployment's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster(String);

impl Cluster {
    /// The owner of the cluster's resources in BOSH.
    pub fn in_bosh(&self) -> Owner {
        Bosh::owner(&self.0, &deployment_of(&self.0))
    }

    /// The owner of the cluster's resources in NSX-T. [`Owner::tags`] adds a further mark.
    pub fn in_nsx(&self) -> Owner {
        Nsx::owner(&self.0)
    }
}

impl FromStr for Cluster {
    type Err = StartError;

    fn from_str(text: &str) -> Result<Self, StartError> {
        let text = text.trim();
        match Uuid::try_parse(text.strip_prefix(DEPLOYMENT_PREFIX).unwrap_or(text)) {
            Ok(id) => Ok(Self(id.hyphenated().to_string())),
            Err(_) => Err(StartError::Input(format!(
                "{text:?} is not a UUID; `tkgi cluster NAME` prints the cluster's UUID"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Cluster;

    #[test]
    fn an_id_may_be_pasted_as_people_find_it() {
        let id = "8de000ff-a87a-4930-81ba-106d42c2471e";
        for text in [
            format!(" {}\n", id.to_uppercase()),
            format!("service-instance_{id}"),
        ] {
            assert_eq!(text.parse::<Cluster>().unwrap().in_bosh().id(), id);
        }
        for text in ["", "my-cluster", &id[..35]] {
            assert!(text.parse::<Cluster>().is_err(), "{text}");
        }
    }
}
