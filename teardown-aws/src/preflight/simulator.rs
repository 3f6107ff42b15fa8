//! IAM's policy simulator. It sees neither resource policies nor session policies.

use aws_sdk_iam::types::{
    ContextEntry, ContextKeyTypeEnum, EvaluationResult, PolicyEvaluationDecisionType,
};
use teardown_core::{Error, Item, Result};

use super::{rights::Right, unknown};
use crate::{
    arn::Arn,
    errors::{from_code, is_out_of_reach},
    session::Session,
};

const SIMULATE: &str = "iam:SimulatePrincipalPolicy";

pub(super) async fn check(aws: &Session<'_>, item: &Item, right: &Right) -> Result<()> {
    let principal = aws
        .provider
        .preflight
        .principal
        .get_or_try_init(|| principal(aws))
        .await?;
    let action = right.actions.first().copied().unwrap_or_default();
    let request = aws
        .iam()
        .simulate_principal_policy()
        .policy_source_arn(principal)
        .set_action_names(Some(right.actions.iter().map(|&it| it.into()).collect()))
        .resource_arns(&right.arn)
        .set_context_entries(Some(context(aws, item, action)));
    let reply = aws
        .send(SIMULATE, || request.clone().send())
        .await
        .map_err(|error| match is_out_of_reach(&error) {
            true => unknown(format!("{SIMULATE} is denied or missing")),
            false => unknown(format!(
                "{SIMULATE} failed with {}",
                error.code().unwrap_or(error.message())
            )),
        })?;
    let results = reply.evaluation_results();
    if results
        .iter()
        .any(|it| it.eval_decision == PolicyEvaluationDecisionType::Allowed)
    {
        Ok(())
    } else if results.is_empty() || results.iter().any(is_doubtful) {
        Err(unknown(format!(
            "{action} depends on a condition or an organization's policy that cannot be simulated"
        )))
    } else {
        Err(denial(action))
    }
}

fn denial(action: &str) -> Error {
    from_code(
        action,
        "AccessDenied",
        "IAM's simulator says that it is not allowed",
        None,
    )
}

/// The keys that a service control policy lacks are never named as missing.
fn is_doubtful(result: &EvaluationResult) -> bool {
    let by_organization = result
        .organizations_decision_detail()
        .is_some_and(|it| !it.allowed_by_organizations);
    let missing = result
        .resource_specific_results()
        .iter()
        .flat_map(|it| it.missing_context_values());
    by_organization
        || missing
            .chain(result.missing_context_values())
            .next()
            .is_some()
}

/// The simulator reads nothing from the resource itself.
fn context(aws: &Session<'_>, item: &Item, action: &str) -> Vec<ContextEntry> {
    let entry = |key: String, value: &str| {
        ContextEntry::builder()
            .context_key_name(key)
            .context_key_type(ContextKeyTypeEnum::String)
            .context_key_values(value)
            .build()
    };
    let service = action.split(':').next().unwrap_or_default();
    let tags = item.tags.iter().flat_map(|(key, value)| {
        ["aws", service].map(|prefix| entry(format!("{prefix}:ResourceTag/{key}"), value))
    });
    let region = Some(&aws.region).filter(|_| !item.key.scope().is_empty());
    tags.chain(region.map(|it| entry("aws:RequestedRegion".into(), it)))
        .collect()
}

/// The caller's ARN for the simulator, which takes a role's own ARN and not its session's.
async fn principal(aws: &Session<'_>) -> Result<String> {
    let resource = Arn::parse(&aws.caller.arn).map_or("", |it| it.resource);
    match resource.split('/').collect::<Vec<_>>()[..] {
        ["user", ..] => Ok(aws.caller.arn.clone()),
        ["assumed-role", name, _] => {
            let role = aws
                .send("iam:GetRole", || {
                    aws.iam().get_role().role_name(name).send()
                })
                .await
                .ok()
                .and_then(|it| it.role);
            Ok(role.map_or_else(
                || {
                    format!(
                        "arn:{}:iam::{}:role/{name}",
                        aws.caller.partition, aws.caller.account
                    )
                },
                |it| it.arn,
            ))
        }
        _ => Err(unknown(
            "only the policies of a user or a role can be simulated",
        )),
    }
}
