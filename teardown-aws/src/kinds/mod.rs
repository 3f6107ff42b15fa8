//! One short file for each kind, or close family of kinds. A new kind implements [`Handler`] and joins `OF_CLUSTERS`.

mod auto_scaling_group;
mod bucket;
pub(crate) mod dns;
pub(crate) mod ec2;
pub(crate) mod efs;
pub(crate) mod elb;
mod event_rule;
mod found;
pub(crate) mod iam;
mod queue;
pub(crate) mod regional;
mod spec;
pub(crate) mod unsupported;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, future::BoxFuture, stream};
use teardown_core::{
    Error, ErrorKind, Item, Key, Resource, Result, Snapshot, Step, kit::Operation,
};

pub(crate) use auto_scaling_group::AUTO_SCALING_GROUP;
pub(crate) use bucket::{BUCKET, contents::delete_some as empty_bucket_in_part};
pub(crate) use found::{Found, tags};
pub(crate) use queue::QUEUE;
pub(crate) use spec::{Need, Spec};

use crate::{environments, session::Session};

static OF_CLUSTERS: &[&dyn Handler] = &[
    &auto_scaling_group::AutoScalingGroups,
    &bucket::Buckets,
    &dns::Records,
    &dns::Zones,
    &ec2::Addresses,
    &ec2::CarrierGateways,
    &ec2::DedicatedHosts,
    &ec2::DhcpOptions,
    &ec2::EgressOnlyGateways,
    &ec2::EndpointServices,
    &ec2::Endpoints,
    &ec2::GroupAssociations,
    &ec2::GroupRules,
    &ec2::Images,
    &ec2::Instances,
    &ec2::Interfaces,
    &ec2::InternetGateways,
    &ec2::KeyPairs,
    &ec2::LaunchTemplates,
    &ec2::LocalGatewayAssociations,
    &ec2::NatGateways,
    &ec2::NetworkAcls,
    &ec2::Peerings,
    &ec2::PlacementGroups,
    &ec2::RouteTables,
    &ec2::SecurityGroups,
    &ec2::Snapshots,
    &ec2::SpotRequests,
    &ec2::Subnets,
    &ec2::Volumes,
    &ec2::Vpcs,
    &ec2::VpnGateways,
    &efs::AccessPoints,
    &efs::FileSystems,
    &efs::MountTargets,
    &elb::Balancers,
    &elb::ClassicBalancers,
    &elb::TargetGroups,
    &event_rule::EventRules,
    &iam::OidcProviders,
    &iam::Policies,
    &iam::Profiles,
    &iam::Roles,
    &iam::Users,
    &queue::Queues,
];

/// Where tags cost a call for each resource, this many are read even if the tag index does not list them.
const FEW: usize = 20;

pub(crate) fn all() -> impl Iterator<Item = &'static dyn Handler> {
    OF_CLUSTERS.iter().chain(environments::HANDLERS).copied()
}

pub(crate) fn is_known(kind: &str) -> bool {
    all().any(|handler| handler.spec().name == kind)
}

pub(crate) fn handler(kind: &str) -> &'static dyn Handler {
    all()
        .find(|handler| handler.spec().name == kind)
        .unwrap_or(&environments::OTHERS)
}

/// Lists a kind. Services that imitate EC2 lack some of its filters, so then it lists all: check what comes back.
pub(crate) async fn list(aws: &Session<'_>, kind: &str, query: Query<'_>) -> Result<Vec<Found>> {
    match handler(kind).list(aws, query).await {
        Err(error)
            if error.kind() == ErrorKind::Unsupported
                && kind.starts_with("ec2:")
                && is_known(kind) =>
        {
            handler(kind).list(aws, Query::All).await
        }
        result => result,
    }
}

/// What a live controller could recreate, or still needs, waits here until the instances are gone.
pub(crate) fn compute() -> Key {
    Key::barrier("compute")
}

/// What to list. Answering with more than was asked for is harmless.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Query<'a> {
    /// Whatever may be ours, given the ARNs of this kind in the tag index, which lags both ways.
    Ours(&'a [String]),
    Ids(&'a [String]),
    /// What refers to any of these values, by the name of an EC2 filter.
    Filter(&'static str, &'a [String]),
    /// All of the kind, where nothing narrows the search.
    All,
}

impl<'a> Query<'a> {
    /// The ARNs, ids or values that it names.
    pub(crate) fn values(self) -> &'a [String] {
        match self {
            Self::Ours(values) | Self::Ids(values) | Self::Filter(_, values) => values,
            Self::All => &[],
        }
    }
}

#[async_trait]
pub(crate) trait Handler: Sync {
    fn spec(&self) -> Spec;

    /// Reads from the owning service, leaving out what is already deleted. It serves to discover and to observe.
    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>>;

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step>;

    async fn delete_batch(&self, aws: &Session<'_>, items: &[Item]) -> Result<Vec<Result<Step>>> {
        Ok(futures::future::join_all(items.iter().map(|item| self.delete(aws, item))).await)
    }

    /// Gives a derived resource its owner's tags, if it has to outlast its evidence.
    async fn tag(&self, aws: &Session<'_>, item: &Item, tags: &teardown_core::Tags) -> Result<()> {
        match item.key.kind().starts_with("ec2:") {
            true => ec2::tag(aws, item, tags).await,
            false => Ok(()),
        }
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        match item.key.kind().starts_with("ec2:") && !item.key.id().starts_with("arn:") {
            true => ec2::untag(aws, item, keys).await,
            false => unsupported::untag_by_arn(aws, item, keys).await,
        }
    }

    /// Asks about a delete that was accepted with `token`.
    async fn operation(&self, _aws: &Session<'_>, _item: &Item, _token: &str) -> Result<Operation> {
        Ok(Operation::Unknown)
    }

    async fn snapshot(&self, _aws: &Session<'_>, _item: &Item) -> Result<Snapshot> {
        Err(Error::new(ErrorKind::Unsupported, "it has no snapshot"))
    }

    async fn detach(&self, _aws: &Session<'_>, _from: &Item, to: &Resource) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("{} cannot be detached from it", to.key),
        ))
    }

    async fn unprotect(&self, _aws: &Session<'_>, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "its protection cannot be turned off from here",
        ))
    }
}

/// Runs calls a few at a time, and gathers what they find.
pub(crate) async fn gather<T, I: IntoIterator<Item = T>>(
    calls: Vec<BoxFuture<'_, Result<I>>>,
) -> Result<Vec<T>> {
    let results: Vec<I> = stream::iter(calls).buffered(16).try_collect().await?;
    Ok(results.into_iter().flatten().collect())
}

/// The index's candidates, and also all that exist if they are few.
fn candidates(indexed: impl IntoIterator<Item = String>, existing: Vec<String>) -> Vec<String> {
    let mut all: Vec<_> = indexed.into_iter().collect();
    if existing.len() <= FEW {
        all.extend(existing);
    }
    all.sort();
    all.dedup();
    all
}
