//! Asks `testIamPermissions` whether a delete would be allowed.
//!
//! A project's answer misses what is granted on one resource or on a condition. A bucket is asked itself.

use std::collections::HashMap;

use http::Method;
use serde_json::json;
use teardown_core::{Context, Error, ErrorKind, Key, Result};
use tokio::sync::Mutex;

use crate::{
    cloud::{Cloud, segment, texts},
    compute::{self, kinds, peerings},
    dns, filestore, iam, services, storage,
};

const FOR_A_BUCKET: [&str; 3] = [
    "storage.buckets.delete",
    "storage.objects.list",
    "storage.objects.delete",
];

/// The answers so far, by project and permission.
#[derive(Default)]
pub(crate) struct Permissions(Mutex<HashMap<(String, String), bool>>);

impl Permissions {
    pub(crate) async fn check(&self, cloud: &Cloud, cx: &Context, key: &Key) -> Result<()> {
        let missing = if key.kind() == storage::BUCKET {
            missing_on_bucket(cloud, cx, key).await?
        } else {
            self.missing_in_project(cloud, cx, key).await?
        };
        if missing.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "the caller lacks {} in project {}",
            missing.join(", "),
            cloud.project_of(key)
        );
        Err(Error::new(ErrorKind::Denied, cause).with_hint(
            "Grant the missing permission. If it is already granted with a condition, or \
             only on the resource itself, run without --preflight.",
        ))
    }

    async fn missing_in_project(
        &self,
        cloud: &Cloud,
        cx: &Context,
        key: &Key,
    ) -> Result<Vec<String>> {
        let project = cloud.project_of(key);
        let mut answers = self.0.lock().await;
        let mut missing = Vec::new();
        for permission in needed(cloud, key)? {
            let question = (project.to_owned(), permission.clone());
            let is_held = match answers.get(&question) {
                Some(&is_held) => is_held,
                None => is_held(cloud, cx, project, &permission).await?,
            };
            answers.insert(question, is_held);
            missing.extend((!is_held).then_some(permission));
        }
        Ok(missing)
    }
}

/// One at a time, since a name that Google does not know fails the whole call.
async fn is_held(cloud: &Cloud, cx: &Context, project: &str, permission: &str) -> Result<bool> {
    let path = format!("v3/projects/{}:testIamPermissions", segment(project));
    let body = json!({ "permissions": [permission] });
    let request = || {
        cloud.json(
            Method::POST,
            "cloudresourcemanager",
            &path,
            &[],
            Some(&body),
        )
    };
    let reply = cx
        .call("resourcemanager.projects.testIamPermissions", request)
        .await
        .map_err(unanswered)?;
    Ok(texts(&reply, "permissions").contains(&permission))
}

async fn missing_on_bucket(cloud: &Cloud, cx: &Context, bucket: &Key) -> Result<Vec<String>> {
    let path = format!("storage/v1/b/{}/iam/testPermissions", segment(bucket.id()));
    let query = FOR_A_BUCKET.map(|it| ("permissions", it));
    let request = || cloud.json(Method::GET, "storage", &path, &query, None);
    let reply = cx
        .call("storage.buckets.testIamPermissions", request)
        .await
        .map_err(unanswered)?;
    let held = texts(&reply, "permissions");
    Ok(FOR_A_BUCKET
        .into_iter()
        .filter(|it| !held.contains(it))
        .map(Into::into)
        .collect())
}

/// A refusal of the permission check says nothing about whether the delete would be allowed.
fn unanswered(error: Error) -> Error {
    error.with_kind(ErrorKind::Unsupported)
}

fn needed(cloud: &Cloud, key: &Key) -> Result<Vec<String>> {
    const FOR_RECORDS: [&str; 2] = ["dns.changes.create", "dns.resourceRecordSets.delete"];
    if let Some(service) = services::by_kind(key.kind()) {
        return Ok(vec![service.permission("delete")]);
    }
    let fixed: &[&str] = match key.kind() {
        dns::ZONE => &["dns.managedZones.delete", FOR_RECORDS[0], FOR_RECORDS[1]],
        dns::records::RECORD => &FOR_RECORDS,
        filestore::INSTANCE => &["file.instances.delete"],
        iam::ACCOUNT => &["iam.serviceAccounts.delete"],
        iam::bindings::BINDINGS => &["resourcemanager.projects.setIamPolicy"],
        kinds::PEERING if peerings::is_connection(key) => {
            &["servicenetworking.services.deleteConnection"]
        }
        kinds::PEERING => &["compute.networks.removePeering"],
        _ => return Ok(vec![compute::permission_to_delete(cloud, key)?]),
    };
    Ok(fixed.iter().map(|&it| it.into()).collect())
}
