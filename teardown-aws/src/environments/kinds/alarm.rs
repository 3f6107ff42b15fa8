//! CloudWatch alarms: on metrics, on logs, and composite.

use async_trait::async_trait;
use aws_sdk_cloudwatch::types::AlarmType;
use teardown_core::{Item, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

/// The three types of alarm have the same fields, but no trait in common.
macro_rules! actions {
    ($alarm:expr) => {
        [
            $alarm.alarm_actions(),
            $alarm.ok_actions(),
            $alarm.insufficient_data_actions(),
        ]
    };
}

pub(crate) struct Alarms;

#[async_trait]
impl Service for Alarms {
    const DELETE: &str = "cloudwatch:DeleteAlarms";

    fn spec(&self) -> Spec {
        spec(ALARM)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .cloudwatch()
            .describe_alarms()
            .set_alarm_names(only.map(|arn| vec![name_in(arn).into()]))
            .alarm_types(AlarmType::MetricAlarm)
            .alarm_types(AlarmType::CompositeAlarm)
            .alarm_types(AlarmType::LogAlarm)
            .max_records(100);
        let alarm = |name: Option<&str>, actions: [&[String]; 3], rule: Option<&str>| {
            let children = refs::to(aws, ALARM, children_in(rule.unwrap_or_default()));
            let alarm = named(by_name(aws, ALARM, name?), name?)
                .relies_on(refs::to_arns(aws, actions.concat()));
            Some(alarm.each(children, |it, child| it.uses(child).detachable()))
        };
        let page = |token| request.clone().set_next_token(token).send();
        aws.pages("cloudwatch:DescribeAlarms", page, |page| {
            let metric = page
                .metric_alarms()
                .iter()
                .filter_map(|it| alarm(it.alarm_name(), actions!(it), None));
            let of_logs = page
                .log_alarms()
                .iter()
                .filter_map(|it| alarm(it.alarm_name(), actions!(it), None));
            let composite = page
                .composite_alarms()
                .iter()
                .filter_map(|it| alarm(it.alarm_name(), actions!(it), it.alarm_rule()));
            (
                Some(metric.chain(of_logs).chain(composite).collect()),
                page.next_token.clone(),
            )
        })
        .await
    }

    async fn complete(&self, aws: &Session<'_>, alarm: Found) -> Result<Option<Found>> {
        let request = aws
            .cloudwatch()
            .list_tags_for_resource()
            .resource_arn(alarm.resource.key.id());
        let reply = call!(aws, "cloudwatch:ListTagsForResource", request)?;
        Ok(Some(alarm.tagged(tags!(reply.tags()))))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.cloudwatch().delete_alarms().alarm_names(name_of(item))
        )?;
        Ok(Step::Gone)
    }

    /// Composite alarms that name each other cannot go until one names none.
    async fn detach(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws
            .cloudwatch()
            .put_composite_alarm()
            .alarm_name(name_of(item));
        call!(
            aws,
            "cloudwatch:PutCompositeAlarm",
            request.alarm_rule("FALSE").actions_enabled(false)
        )
        .map(drop)
    }
}

/// The names and ARNs in a rule such as `ALARM("a") AND NOT OK(b)`.
fn children_in(rule: &str) -> Vec<&str> {
    // Every second piece lies between quotes, where a name may have brackets.
    let pieces: Vec<&str> = rule.split('"').collect();
    let quoted = pieces.iter().copied().skip(1).step_by(2);
    let bare = pieces
        .iter()
        .step_by(2)
        .flat_map(|it| it.split(['(', ')', ',']))
        .map(str::trim);
    let is_keyword = |word: &str| {
        [
            "ALARM",
            "OK",
            "INSUFFICIENT_DATA",
            "AT_LEAST",
            "AND",
            "OR",
            "NOT",
            "TRUE",
            "FALSE",
        ]
        .contains(&word)
    };
    quoted
        .chain(bare.filter(|it| !it.split_whitespace().all(is_keyword)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::children_in;

    #[test]
    fn a_rule_names_its_alarms_with_or_without_quotes() {
        let rule = r#"(ALARM("cpu (p99)") AND NOT OK(disk)) OR ALARM( low memory ) OR TRUE"#;
        assert_eq!(children_in(rule), ["cpu (p99)", "disk", "low memory"]);
    }
}
