//! The projects that a provider looks in.

use crate::Metadata;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    /// The one that holds the machines.
    pub(crate) project: String,
    pub(crate) metadata: Option<Metadata>,
}

impl Site {
    pub(crate) fn project(&self) -> &str {
        &self.project
    }

    /// The shared VPC's host, if that is another project.
    pub(crate) fn host_project(&self) -> Option<&str> {
        self.metadata
            .as_ref()?
            .network_project
            .as_deref()
            .filter(|host| *host != self.project)
    }

    pub(crate) fn dns_project(&self) -> &str {
        self.metadata
            .as_ref()
            .and_then(|metadata| metadata.dns_project.as_deref())
            .unwrap_or(&self.project)
    }

    pub(crate) fn domain(&self) -> Option<&str> {
        self.metadata.as_ref()?.domain.as_deref()
    }

    /// What follows the `@` in its accounts' emails. A project `DOMAIN:NAME` has `NAME.DOMAIN` there.
    pub(crate) fn account_domain(&self) -> String {
        match self.project.split_once(':') {
            Some((domain, name)) => format!("{name}.{domain}.iam.gserviceaccount.com"),
            None => format!("{}.iam.gserviceaccount.com", self.project),
        }
    }

    pub(crate) fn has_user_made_firewalls(&self) -> bool {
        self.metadata
            .as_ref()
            .is_some_and(|metadata| metadata.user_made_firewalls)
    }

    pub(crate) fn covers(&self, project: &str) -> bool {
        project == self.project
            || project == self.dns_project()
            || Some(project) == self.host_project()
    }

    /// A key's scope: the zone, region or nothing, and in another project `PROJECT/PLACE` or `PROJECT/global`.
    pub(crate) fn scope(&self, project: &str, place: &str) -> String {
        match place {
            _ if project == self.project => place.into(),
            "" => format!("{project}/global"),
            _ => format!("{project}/{place}"),
        }
    }

    /// The project and place in a [scope](Self::scope).
    pub(crate) fn locate<'a>(&'a self, scope: &'a str) -> (&'a str, &'a str) {
        match scope.split_once('/') {
            None => (&self.project, scope),
            Some((project, "global")) => (project, ""),
            Some(both) => both,
        }
    }
}
