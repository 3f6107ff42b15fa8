//! SQS queues.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step};

use super::{Found, Handler, Query, Spec, candidates, gather};
use crate::{arn::last_segment, errors::Tolerate, session::Session};

pub(crate) const QUEUE: &str = "sqs:queue";

pub(super) struct Queues;

#[async_trait]
impl Handler for Queues {
    fn spec(&self) -> Spec {
        Spec::new(QUEUE)
            .arn_type("sqs:")
            .rare()
            .one_by_one()
            .takes(60)
            .vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let prefix = if let Query::Ids([name]) = query {
            Some(name.clone())
        } else {
            None
        };
        let page = |token| {
            aws.sqs()
                .list_queues()
                .set_queue_name_prefix(prefix.clone())
                .max_results(1000)
                .set_next_token(token)
                .send()
        };
        let urls = aws
            .pages("sqs:ListQueues", page, |page| {
                (page.queue_urls, page.next_token)
            })
            .await?;
        let name = |text: &String| last_segment(text).to_owned();
        let wanted = match query {
            Query::Ours(indexed) => {
                candidates(indexed.iter().map(name), urls.iter().map(name).collect())
            }
            other => other.values().into(),
        };
        gather(
            urls.iter()
                .filter(|url| wanted.contains(&name(url)))
                .map(|url| read(aws, url).boxed())
                .collect(),
        )
        .await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let url = item.data["url"].as_str().unwrap_or_default();
        aws.send("sqs:DeleteQueue", || {
            aws.sqs().delete_queue().queue_url(url).send()
        })
        .await?;
        // A deleted queue stays listed, and looks unchanged, for up to a minute.
        Ok(Step::Accepted(Some(url.into())))
    }
}

async fn read(aws: &Session<'_>, url: &str) -> Result<Option<Found>> {
    let reply = aws
        .send("sqs:ListQueueTags", || {
            aws.sqs().list_queue_tags().queue_url(url).send()
        })
        .await
        .if_found()?;
    let name = last_segment(url);
    let arn = format!(
        "arn:{}:sqs:{}:{}:{name}",
        aws.caller.partition, aws.region, aws.caller.account
    );
    let queue = |tags| {
        Found::new(aws.key(QUEUE, name), tags)
            .data("url", url)
            .data("arn", arn)
    };
    Ok(reply.map(|reply| queue(reply.tags.into_iter().flatten().collect())))
}
