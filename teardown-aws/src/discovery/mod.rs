//! Finds what is ours and what holds it.
//!
//! Each kind is first listed by tag, from its own service. The tag index only suggests where to
//! look, and reveals kinds that have no handler. Then leads are followed until none is new, so
//! the number of calls grows with the cluster, not with the account.

mod census;
mod elsewhere;
mod index;
mod inventory;
mod leads;
mod optional;
mod weave;

use teardown_core::{Context, Key, Resource, Sink};

pub(crate) use elsewhere::other_regions;
pub(crate) use index::tagged;
pub(crate) use inventory::{Inventory, Listed};
pub(crate) use leads::holders;

use crate::{
    Aws,
    arn::last_segment,
    environments,
    kinds::{self, AUTO_SCALING_GROUP, Found, Query, dns, ec2},
    marks,
    session::Session,
};
use index::Index;
use optional::sign_of;

/// Listings that are of no one kind, and can be skipped as if they were.
pub(crate) const CHECKS: [&str; 2] = [elsewhere::KIND, index::KIND];

pub(crate) async fn run(aws: &Aws, cx: &Context, sink: &Sink) {
    let mut inventory = Inventory::new(aws, cx, sink);
    aws.cluster
        .iter()
        .flat_map(|it| &it.doubts)
        .for_each(|doubt| sink.note(doubt));
    if cx.is_census() {
        census::take(&mut inventory).await;
    } else {
        inventory.list_by_tag().await;
        environments::list_managers_on_sign(&mut inventory).await;
        leads::follow(&mut inventory).await;
        leads::doubt_interfaces_of_unlisted(&mut inventory);
        inventory.list_records().await;
        elsewhere::hold_global_resources(&mut inventory).await;
        weave::link(&mut inventory);
        environments::bind(&mut inventory).await;
        inventory.note_namesakes();
    }
    optional::settle(&mut inventory);
    inventory
        .found
        .into_values()
        .chain(inventory.more_links)
        .for_each(|found| sink.found(found.resource));
}

async fn list(aws: &Session<'_>, kind: &'static str, query: Query<'_>) -> Listed {
    let region = if kinds::handler(kind).spec().global {
        String::new()
    } else {
        aws.region.clone()
    };
    Listed {
        kind,
        region,
        result: kinds::list(aws, kind, query).await,
    }
}

impl Inventory<'_> {
    async fn list_by_tag(&mut self) {
        let (aws, cx) = (self.aws, self.cx);
        let index = Index::read(aws, cx, self.sink).await;
        self.add_all(index.unsupported());

        let mut pairs = Vec::new();
        for spec in kinds::all().map(|it| it.spec()).filter(|it| !it.untagged) {
            let regions = if spec.global {
                &aws.regions()[..1]
            } else {
                aws.regions()
            };
            for region in regions {
                let scope = if spec.global { "" } else { region };
                self.indexed
                    .insert((spec.name, scope.into()), index.arns(&spec, region));
                pairs.push((spec.name, scope));
            }
        }
        environments::list_managers(self).await;
        pairs.retain(|&(kind, scope)| self.wants(kind, scope) && !self.has_asked(kind, scope));
        for listed in self.ask(pairs).await {
            self.add(listed);
        }
        self.list_tagged_rules(&index).await;
        self.list_launchers_if_any_sign().await;
        self.list_zones_through_role().await;
    }

    /// Our rules in someone else's group. Those in our own groups go with them.
    async fn list_tagged_rules(&mut self, index: &Index<'_>) {
        for region in self.aws.regions() {
            let arns = index.arns(&kinds::handler(ec2::GROUP_RULE).spec(), region);
            for arns in arns.chunks(ec2::FILTER_VALUES) {
                let ids: Vec<String> = arns.iter().map(|arn| last_segment(arn).into()).collect();
                let mut listed = list(
                    &self.aws.session(self.cx, region),
                    ec2::GROUP_RULE,
                    Query::Ids(&ids),
                )
                .await;
                let in_our_group = |rule: &Found| {
                    let group = Key::new(
                        ec2::SECURITY_GROUP,
                        region,
                        rule.resource.data["group"].as_str().unwrap_or_default(),
                    );
                    let tags = self.found.get(&group).map(|group| &group.resource.tags);
                    tags.is_some_and(|tags| {
                        self.cx.selects(tags) && self.cx.shared_marks(tags).is_empty()
                    })
                };
                listed
                    .result
                    .iter_mut()
                    .for_each(|rules| rules.retain(|rule| !in_our_group(rule)));
                self.add(listed);
            }
        }
    }

    /// For a `metadata.json`, instances give away the groups and templates that the tag index does not show.
    async fn list_launchers_if_any_sign(&mut self) {
        if self.aws.cluster.is_none() {
            return;
        }
        for kind in [ec2::LAUNCH_TEMPLATE, AUTO_SCALING_GROUP] {
            let has_sign = self
                .selected()
                .any(|it| sign_of(kind, &it.resource).is_some());
            let is_listed = self.selected().any(|it| it.resource.key.kind() == kind);
            if has_sign && !is_listed {
                let listed = list(&self.aws.session(self.cx, ""), kind, Query::Ours(&[])).await;
                self.add(listed);
            }
        }
    }

    async fn list_zones_through_role(&mut self) {
        let Some((session, account)) = self.aws.zone_role_session(self.cx).await else {
            return;
        };
        let indexed = index::zones(&session).await;
        let query = match &indexed {
            Ok(indexed) => Query::Ours(indexed),
            // Without the index, the cluster's domain still leads to its zone.
            Err(_) if session.domain().is_some() => Query::Ours(&[]),
            Err(_) => Query::All,
        };
        let mut listed = list(&session, dns::ZONE, query).await;
        listed
            .result
            .iter_mut()
            .flatten()
            .for_each(|zone| zone.resource.account = Some(account.into()));
        self.add(listed);
    }

    async fn list_records(&mut self) {
        let listed: Vec<&Resource> = self.found.values().map(|found| &found.resource).collect();
        let result = dns::our_records(&self.aws.session(self.cx, ""), self.sink, &listed).await;
        let (zones, records) = match result {
            Ok(found) => found
                .into_iter()
                .partition::<Vec<_>, _>(|it| it.resource.key.kind() == dns::ZONE),
            Err(error) => return self.gap(dns::RECORD, String::new(), error),
        };
        self.add_all(records);
        self.more_links = zones;
        // The engine observes a resource whose sightings disagree, which would cost a call for each zone.
        for zone in &mut self.more_links {
            if let Some(listed) = self.found.get(&zone.resource.key) {
                zone.resource.tags = listed.resource.tags.clone();
            }
        }
    }

    /// A controller may have been given the cluster's name for its id. Names are reused, so that proves nothing.
    fn note_namesakes(&self) {
        let Some(name) = self.aws.cluster.as_ref().and_then(|it| it.name.as_deref()) else {
            return;
        };
        for Found { resource, .. } in self.found.values() {
            if let Some(key) = marks::controllers_key(&resource.tags, name)
                && !self.cx.selects(&resource.tags)
            {
                self.sink.note(format!(
                    "{} is left: its tag {key} has the cluster's name, {name}, and not its id",
                    resource.key
                ));
            }
        }
    }
}
