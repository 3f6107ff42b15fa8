//! Reads each member's `DeletionPolicy`. Nothing else of a template is kept, since it may hold secrets.

use std::collections::HashMap;

use aws_sdk_cloudformation::types::TemplateStage;
use serde::Deserialize;
use serde_json::Value;
use teardown_core::Result;

use crate::{
    environments::{memory::learnt, service::call},
    session::Session,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    Delete,
    Retain,
    /// A template function or a parameter sets the policy.
    Unknown,
}

pub(crate) type Policies = HashMap<String, Policy>;

#[derive(Deserialize)]
struct Template {
    #[serde(rename = "Resources")]
    resources: HashMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "DeletionPolicy")]
    policy: Option<Value>,
}

/// By logical id.
pub(super) async fn policies(
    aws: &Session<'_>,
    stack: &str,
    version: Option<&str>,
) -> Result<Policies> {
    let place = version.map(|it| (stack.to_owned(), it.to_owned()));
    if let Some(known) = place
        .as_ref()
        .and_then(|it| learnt(aws).policies.get(it).cloned())
    {
        return Ok(known);
    }
    let request = aws
        .cloudformation()
        .get_template()
        .stack_name(stack)
        .template_stage(TemplateStage::Processed);
    let body = call!(aws, "cloudformation:GetTemplate", request)?.template_body;
    // A template that cannot be read leaves every member's policy unknown.
    let policies = body.as_deref().and_then(parse).unwrap_or_default();
    learnt(aws)
        .policies
        .extend(place.map(|it| (it, policies.clone())));
    Ok(policies)
}

fn parse(body: &str) -> Option<Policies> {
    let options =
        serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let template: Template = match body.trim_start().starts_with('{') {
        true => serde_json::from_str(body).ok()?,
        false => serde_saphyr::from_str_with_options(body, options).ok()?,
    };
    let policy = |entry: Entry| match entry.policy.as_ref().map(Value::as_str) {
        None | Some(Some("Delete" | "Snapshot")) => Policy::Delete,
        Some(Some("Retain" | "RetainExceptOnCreate")) => Policy::Retain,
        Some(_) => Policy::Unknown,
    };
    Some(
        template
            .resources
            .into_iter()
            .map(|(id, entry)| (id, policy(entry)))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::{Policy::*, parse};

    #[test]
    fn a_policy_is_read_from_yaml_with_short_functions_and_from_json() {
        let yaml = "AWSTemplateFormatVersion: 2010-09-09\n\
            Conditions: {Prod: !Equals [!Ref Env, prod]}\n\
            Resources:\n  \
              A: {Type: T, DeletionPolicy: Retain, Properties: {Name: !Sub '${Env}-a', Role: !GetAtt B.Arn}}\n  \
              B: {Type: T, Properties: {Zone: !Select [0, !GetAZs ''], Data: !Base64 {'Fn::Sub': x}}}\n  \
              C: {Type: T, DeletionPolicy: !If [Prod, Retain, Delete]}\n  \
              D: {Type: T, DeletionPolicy: !Ref Policy}\n";
        let json = r#"{"Resources": {"A": {"DeletionPolicy": "RetainExceptOnCreate"}, "B": {"DeletionPolicy": "Snapshot"},
            "C": {"DeletionPolicy": {"Fn::If": ["Prod", "Retain", "Delete"]}}, "D": {"DeletionPolicy": "retain"}}}"#;
        for body in [yaml, json] {
            let policies = parse(body).unwrap();
            assert_eq!(
                ["A", "B", "C", "D"].map(|id| policies[id]),
                [Retain, Delete, Unknown, Unknown]
            );
        }
        assert_eq!(parse("Resources: ["), None);
    }
}
