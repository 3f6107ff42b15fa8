//! SNS topics. Their subscriptions go with them.

use async_trait::async_trait;
use teardown_core::{Item, Resource, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, name_in},
        service::{Service, call, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

pub(crate) struct Topics;

#[async_trait]
impl Service for Topics {
    const DELETE: &str = "sns:DeleteTopic";

    fn spec(&self) -> Spec {
        spec(TOPIC).arn_type("sns:")
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let arns = match only {
            Some(arn) => vec![arn.to_owned()],
            None => {
                let all = pages!(aws, "sns:ListTopics", aws.sns().list_topics(), topics)?;
                all.into_iter().filter_map(|it| it.topic_arn).collect()
            }
        };
        Ok(arns
            .iter()
            .map(|arn| named(aws.key(TOPIC, arn), name_in(arn)))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, topic: Found) -> Result<Option<Found>> {
        let arn = topic.resource.key.id().to_owned();
        let attributes = call!(
            aws,
            "sns:GetTopicAttributes",
            aws.sns().get_topic_attributes().topic_arn(&arn)
        )?;
        let key = attributes
            .attributes()
            .and_then(|it| it.get("KmsMasterKeyId"));
        let reply = call!(
            aws,
            "sns:ListTagsForResource",
            aws.sns().list_tags_for_resource().resource_arn(&arn)
        )?;
        let topic = topic
            .tagged(tags!(reply.tags()))
            .uses(refs::to(aws, KEY, key));
        if !aws.may_be_ours(&topic.resource) {
            return Ok(Some(topic));
        }
        let request = aws.sns().list_subscriptions_by_topic().topic_arn(&arn);
        let subscriptions = pages!(aws, "sns:ListSubscriptionsByTopic", request, subscriptions)?;
        let endpoints = subscriptions.iter().filter_map(|it| it.endpoint());
        Ok(Some(
            topic.each(refs::to_arns(aws, endpoints), Resource::needs),
        ))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.sns().delete_topic().topic_arn(item.key.id())
        )?;
        Ok(Step::Gone)
    }
}
