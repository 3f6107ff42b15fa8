//! EventBridge rules. The id is the name, after the bus and a slash if that is not the default one.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step};

use super::{Found, Handler, Query, Spec, candidates, gather, tags};
use crate::{
    errors::{Tolerate, from_code, managed_by_service},
    session::Session,
};

const RULE: &str = "events:rule";

pub(super) struct EventRules;

#[async_trait]
impl Handler for EventRules {
    fn spec(&self) -> Spec {
        Spec::new(RULE).rare().one_by_one().vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let ids = match query {
            Query::Ours(indexed) => {
                let page = |token| {
                    aws.events()
                        .list_rules()
                        .limit(100)
                        .set_next_token(token)
                        .send()
                };
                let all = aws
                    .pages("events:ListRules", page, |page| {
                        (page.rules, page.next_token)
                    })
                    .await?;
                let indexed = indexed
                    .iter()
                    .filter_map(|arn| Some(arn.split_once(":rule/")?.1.to_owned()));
                candidates(
                    indexed,
                    all.into_iter().filter_map(|rule| rule.name).collect(),
                )
            }
            other => other.values().into(),
        };
        gather(
            ids.iter()
                .map(|id| read(aws, id).map(Tolerate::if_found).boxed())
                .collect(),
        )
        .await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        const REMOVE: &str = "events:RemoveTargets";
        let (bus, name) = split(item.key.id());
        let page = |token| {
            aws.events()
                .list_targets_by_rule()
                .event_bus_name(bus)
                .rule(name)
                .set_next_token(token)
                .send()
        };
        let targets = aws
            .pages("events:ListTargetsByRule", page, |page| {
                (page.targets, page.next_token)
            })
            .await?;
        for targets in targets.chunks(10) {
            let ids = targets.iter().map(|target| target.id.clone()).collect();
            let request = aws
                .events()
                .remove_targets()
                .event_bus_name(bus)
                .rule(name)
                .set_ids(Some(ids));
            if let Some(failed) = aws
                .send(REMOVE, || request.clone().send())
                .await?
                .failed_entries()
                .first()
            {
                let (code, message) = (
                    failed.error_code().unwrap_or("Unknown"),
                    failed.error_message().unwrap_or_default(),
                );
                return Err(from_code(REMOVE, code, message, None));
            }
        }
        aws.remove("events:DeleteRule", || {
            aws.events()
                .delete_rule()
                .event_bus_name(bus)
                .name(name)
                .send()
        })
        .await
    }
}

fn split(id: &str) -> (&str, &str) {
    id.rsplit_once('/').unwrap_or(("default", id))
}

async fn read(aws: &Session<'_>, id: &str) -> Result<Found> {
    let (bus, name) = split(id);
    let rule = aws
        .send("events:DescribeRule", || {
            aws.events()
                .describe_rule()
                .event_bus_name(bus)
                .name(name)
                .send()
        })
        .await?;
    let request = || {
        aws.events()
            .list_tags_for_resource()
            .set_resource_arn(rule.arn.clone())
            .send()
    };
    let tags = tags!(
        aws.send("events:ListTagsForResource", request)
            .await?
            .tags()
    );
    let managed = rule
        .managed_by()
        .filter(|service| !service.is_empty())
        .map(managed_by_service);
    Ok(Found::new(aws.key(RULE, id), tags)
        .data("arn", rule.arn())
        .obstacle(managed))
}
