//! Finds and reads the resource behind an ARN. Cloud Control goes by type and identifier instead.

use serde_json::Value;
use teardown_core::{Error, ErrorKind, Result, Tags};

use super::types::{Candidates, Identifier, Type};
use crate::{
    environments::{
        memory::learnt,
        service::{READ_IN_FULL, call, pages},
    },
    errors::Tolerate,
    session::Session,
};

/// A resource's properties may hold secrets, so only tags and ids are taken from them.
pub(super) struct Reading {
    pub(super) of_type: &'static Type,
    pub(super) identifier: String,
    pub(super) properties: Value,
}

impl Reading {
    /// `None` if the reading does not show them. Types have a map, or a list of pairs.
    pub(super) fn tags(&self) -> Option<Tags> {
        match self.properties.pointer(self.of_type.tags)? {
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| Some((key.as_str(), value.as_str()?)))
                .collect(),
            Value::Array(list) => list.iter().map(pair).collect(),
            _ => None,
        }
    }

    /// The ARNs among its properties that could be its own, being of the same service and type.
    fn arns_like<'r>(&'r self, start: &'r str) -> impl Iterator<Item = &'r str> {
        let values = self
            .properties
            .as_object()
            .into_iter()
            .flat_map(|it| it.values());
        values
            .filter_map(Value::as_str)
            .filter(move |it| it.starts_with(start))
    }

    /// `None` if nothing in the reading can tell.
    fn is_of(&self, arn: &str, name: &str) -> Option<bool> {
        let own: Vec<&str> = self.arns_like(&arn[..arn.len() - name.len()]).collect();
        let parts: Vec<&str> = name.split(['/', ':']).collect();
        let is_in_name = self.identifier == name
            || (self.identifier.split('|').all(|it| parts.contains(&it))
                && self
                    .identifier
                    .split('|')
                    .any(|it| parts.last() == Some(&it)));
        match own[..] {
            _ if self.identifier == arn => Some(true),
            [only] if only == arn => Some(true),
            [] => is_in_name.then_some(true),
            _ => Some(is_in_name && own.contains(&arn)),
        }
    }
}

fn pair(tag: &Value) -> Option<(&str, &str)> {
    let field = |names: [&str; 3]| names.iter().find_map(|it| tag[it].as_str());
    Some((
        field(["Key", "key", "TagKey"])?,
        field(["Value", "value", "TagValue"]).unwrap_or_default(),
    ))
}

async fn get(
    aws: &Session<'_>,
    of_type: &'static Type,
    identifier: &str,
) -> Result<Option<Reading>> {
    let request = aws
        .cloud_control()
        .get_resource()
        .type_name(of_type.name)
        .identifier(identifier);
    let Some(reply) = call!(aws, "cloudformation:GetResource", request).if_found()? else {
        return Ok(None);
    };
    let properties = reply
        .resource_description
        .and_then(|it| it.properties)
        .unwrap_or_default();
    Ok(Some(Reading {
        of_type,
        identifier: identifier.into(),
        properties: serde_json::from_str(&properties)?,
    }))
}

fn unsure(cause: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("{cause}, so it may or may not be gone"),
    )
}

/// `None` only if the resource is known to be gone: "not found" may also mean that the identifier was a wrong guess.
pub(super) async fn find(
    aws: &Session<'_>,
    candidates: &Candidates<'_>,
) -> Result<Option<Reading>> {
    let &Candidates { arn, name, .. } = candidates;
    let known = learnt(aws).identifiers.get(arn).cloned();
    if let Some((of_type, identifier)) = known {
        return Ok(get(aws, of_type, &identifier)
            .await?
            .filter(|it| it.is_of(arn, name) != Some(false)));
    }
    let mut answers = Vec::new();
    for of_type in &candidates.types {
        answers.push(guess(aws, of_type, arn, name).await);
    }
    for of_type in &candidates.types {
        if !candidates.is_open && !answers.iter().any(|it| matches!(it, Ok(Some(_)))) {
            answers.push(search(aws, of_type, arn, name).await);
        }
    }
    // A type that the region lacks has no resources there.
    let is_absent = |it: &&Error| {
        it.code() == Some("TypeNotFoundException") && answers.iter().any(Result::is_ok)
    };
    let doubt = answers
        .iter()
        .filter_map(|it| it.as_ref().err())
        .find(|it| !is_absent(it))
        .cloned();
    let doubt = doubt.or(candidates
        .is_open
        .then(|| unsure("its ARN matches no resource type that Cloud Control knows")));
    let mut found: Vec<Reading> = answers.into_iter().flatten().flatten().collect();
    if let Some(doubt) = doubt.filter(|_| found.is_empty()) {
        return Err(doubt);
    }
    if found.len() > 1 {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "its ARN fits several types",
        ));
    }
    learnt(aws).identifiers.extend(
        found
            .iter()
            .map(|it| (arn.to_owned(), (it.of_type, it.identifier.clone()))),
    );
    Ok(found.pop())
}

async fn guess(
    aws: &Session<'_>,
    of_type: &'static Type,
    arn: &str,
    name: &str,
) -> Result<Option<Reading>> {
    let identifier = match of_type.identifier {
        Identifier::Arn => arn,
        Identifier::Name => name,
        Identifier::Listed => return Ok(None),
    };
    let reading = get(aws, of_type, identifier)
        .await
        .unless(ErrorKind::Invalid)?
        .flatten();
    Ok(reading.filter(|it| it.is_of(arn, name) == Some(true)))
}

async fn search(
    aws: &Session<'_>,
    of_type: &'static Type,
    arn: &str,
    name: &str,
) -> Result<Option<Reading>> {
    let request = aws.cloud_control().list_resources().type_name(of_type.name);
    let listed = pages!(
        aws,
        "cloudformation:ListResources",
        request,
        resource_descriptions
    );
    let listed = match listed {
        // Some types are listed only within a parent.
        Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound) => {
            return Err(unsure(
                "it is not found by its ARN, and its type cannot be listed",
            ));
        }
        listed => listed?,
    };
    let mut identifiers: Vec<String> = listed.into_iter().filter_map(|it| it.identifier).collect();
    if identifiers.iter().all(|it| it.starts_with("arn:")) {
        identifiers.retain(|it| it == arn);
    }
    identifiers.sort_by_key(|it| !it.split('|').all(|part| arn.contains(part)));
    let mut is_sure = identifiers.len() <= READ_IN_FULL;
    for identifier in identifiers.iter().take(READ_IN_FULL) {
        let Some(reading) = get(aws, of_type, identifier).await? else {
            continue;
        };
        match reading.is_of(arn, name) {
            Some(true) => return Ok(Some(reading)),
            Some(false) => {}
            None => is_sure &= reading.tags().is_none_or(|it| !aws.cx.selects(&it)),
        }
    }
    match is_sure {
        true => Ok(None),
        false => Err(unsure(
            "it cannot be told apart from other resources of its type",
        )),
    }
}
