//! Every other type that the tag index lists. With the remedy it goes through Cloud Control, on a fresh reading.

mod read;
mod types;

use async_trait::async_trait;
use aws_sdk_cloudcontrol::types::{HandlerErrorCode, OperationStatus, ProgressEvent};
use futures::future::join_all;
use teardown_core::{
    DataPolicy, Error, ErrorKind, Item, Key, Resource, Result, Step, Tags, kit::Operation,
};

pub(crate) use types::holds_data;
pub(super) use types::{Type, is_data};

use super::{
    memory::learnt,
    names::{ECS_CLUSTER, EKS_CLUSTER, KEY},
    refs,
    service::call,
    stacks,
};
use crate::{
    discovery::Inventory,
    kinds::{self, Found, Handler, Query, Spec, unsupported::Unsupported},
    session::Session,
};
use types::Candidates;

pub(crate) const CLOUD_CONTROL: &str = "aws.cloud-control";
const DELETE: &str = "cloudformation:DeleteResource";

/// These lie in a cluster, whose name their ARN has, and go with it.
const IN_A_CLUSTER: [(&str, &str); 5] = [
    ("ecs:container-instance", ECS_CLUSTER),
    ("ecs:task-set", ECS_CLUSTER),
    ("eks:access-entry", EKS_CLUSTER),
    ("eks:identityproviderconfig", EKS_CLUSTER),
    ("eks:podidentityassociation", EKS_CLUSTER),
];

pub(crate) struct Others;

pub(crate) static OTHERS: Others = Others;

/// Reads afresh what only the tag index has listed, and leaves out what is known to be gone.
pub(super) async fn read_all(inventory: &mut Inventory<'_>) {
    let is_indexed = |it: &&Found| {
        !kinds::is_known(it.resource.key.kind()) && it.resource.key.id().starts_with("arn:")
    };
    let indexed: Vec<Found> = inventory
        .found
        .values()
        .filter(is_indexed)
        .cloned()
        .collect();
    let shared = &*inventory;
    let reads = indexed.into_iter().map(|listed| async move {
        let aws = shared.aws.session(shared.cx, listed.resource.key.scope());
        let key = listed.resource.key.clone();
        if goes_with_its_cluster(shared, &aws, &listed.resource) {
            return (key, None);
        }
        (key, refresh(&aws, listed).await)
    });
    for (key, fresh) in join_all(reads).await {
        inventory.found.remove(&key);
        inventory.add_all(fresh);
    }
}

/// Reads the resources that stay, to learn what they need. Without the remedy, no other resource is read.
pub(super) async fn link_what_stays(inventory: &mut Inventory<'_>) {
    let cx = inventory.cx;
    let anywhere = inventory.aws.session(cx, "");
    let stays = |it: &&Resource| {
        cx.keeps(it) || cx.skips(it.key.kind()) || learnt(&anywhere).retained.contains_key(&it.key)
    };
    let all = inventory.found.values().map(|it| &it.resource);
    let unread = all.filter(|it| !cx.allows(CLOUD_CONTROL) && !kinds::is_known(it.key.kind()));
    let keys: Vec<Key> = unread.filter(stays).map(|it| it.key.clone()).collect();
    for key in keys {
        let aws = inventory.aws.session(cx, key.scope());
        let Some(candidates) = types::of(key.id()) else {
            continue;
        };
        match read::find(&aws, &candidates).await {
            Ok(Some(reading)) => {
                inventory.edit(&key, |it| with_links(&aws, it, &reading.properties))
            }
            Ok(None) => {}
            Err(error) => inventory.sink.note(format!(
                "{key} stays, and teardown could not read which resources it depends on: {error}"
            )),
        }
    }
}

fn goes_with_its_cluster(
    inventory: &Inventory<'_>,
    aws: &Session<'_>,
    resource: &Resource,
) -> bool {
    let Some(&(_, kind)) = IN_A_CLUSTER
        .iter()
        .find(|(kind, _)| *kind == resource.key.kind())
    else {
        return false;
    };
    let name = refs::name_in(resource.key.id())
        .split('/')
        .next()
        .unwrap_or_default();
    match inventory.found.get(&refs::by_name(aws, kind, name)) {
        Some(cluster) => aws.may_be_ours(&cluster.resource) && !aws.cx.keeps(resource),
        None => inventory.has_asked(kind, &aws.region) && !inventory.has_failed(kind, &aws.region),
    }
}

async fn refresh(aws: &Session<'_>, mut listed: Found) -> Option<Found> {
    if stacks::has_deleted(aws, &listed.resource).await {
        return None;
    }
    let arn = listed.resource.key.id().to_owned();
    let is_shared = !aws.cx.shared_marks(&listed.resource.tags).is_empty();
    let Some(candidates) = types::of(&arn).filter(|_| !is_shared) else {
        return Some(listed.with(Resource::without_data));
    };
    if !aws.cx.allows(CLOUD_CONTROL) {
        let obstacle = listed.resource.obstacle.take();
        let listed = listed.obstacle(obstacle.map(|it| it.with_remedy(CLOUD_CONTROL)));
        // Until the remedy is allowed, the plan offers that, and not --data.
        let is_kept = aws.cx.data_policy() == Some(DataPolicy::Keep);
        return Some(weigh(listed, is_kept && candidates.may_hold_data()));
    }
    match read(aws, &candidates, &listed.resource.tags).await {
        Ok(fresh) => {
            let obstacle = Error::new(
                ErrorKind::Unsupported,
                "only Cloud Control can delete this kind",
            );
            Some(fresh?.obstacle(Some(obstacle.with_remedy(CLOUD_CONTROL))))
        }
        Err(error) => {
            let hint = error
                .hint()
                .unwrap_or("Delete it by hand, or run again with --skip-kind.")
                .to_owned();
            Some(weigh(listed, candidates.may_hold_data()).barred_by(Some(error.with_hint(hint))))
        }
    }
}

fn weigh(found: Found, has_data: bool) -> Found {
    if has_data {
        found
    } else {
        found.with(Resource::without_data)
    }
}

/// The resource with the tags that its own service gives. That leaves out AWS's own, so these come from `earlier`.
async fn read(
    aws: &Session<'_>,
    candidates: &Candidates<'_>,
    earlier: &Tags,
) -> Result<Option<Found>> {
    let Some(reading) = read::find(aws, candidates).await? else {
        return Ok(None);
    };
    let mut tags = reading.tags().ok_or_else(|| {
        Error::new(
            ErrorKind::Unsupported,
            "Cloud Control does not show its tags, so they cannot be confirmed",
        )
    })?;
    for (key, value) in earlier.iter().filter(|(key, _)| key.starts_with("aws:")) {
        tags.insert_also(key, value);
    }
    let Some(mut found) = kinds::unsupported::from_index(aws, candidates.arn, tags) else {
        return Ok(None);
    };
    found.resource.obstacle = None;
    let found = with_links(aws, found, &reading.properties)
        .with(|it| it.also_called(candidates.name))
        // With an incarnation, it is read once more just before its delete.
        .incarnation(Some(&reading.identifier));
    Ok(Some(weigh(found, is_data(reading.of_type.name))))
}

fn with_links(aws: &Session<'_>, found: Found, properties: &serde_json::Value) -> Found {
    let strings = refs::strings_in(properties);
    let is_key = |it: &&&str| {
        it.starts_with("alias/") || it.starts_with("mrk-") || uuid::Uuid::try_parse(it).is_ok()
    };
    let mut named = refs::to_arns(aws, &strings);
    named.extend(refs::to(aws, KEY, strings.iter().filter(is_key)));
    named.retain(|it| *it != found.resource.key);
    found.uses(refs::to_network(aws, &strings)).relies_on(named)
}

#[async_trait]
impl Handler for Others {
    fn spec(&self) -> Spec {
        Unsupported.spec().one_by_one().takes(10).deleted_by(DELETE)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for arn in query.values() {
            let is_read = aws.cx.allows(CLOUD_CONTROL) && learnt(aws).identifiers.contains_key(arn);
            if let Some(candidates) = types::of(arn).filter(|_| is_read) {
                found.extend(read(aws, &candidates, &Tags::default()).await?);
                continue;
            }
            for listed in Unsupported
                .list(aws, Query::Ids(std::slice::from_ref(arn)))
                .await?
            {
                if !stacks::has_deleted(aws, &listed.resource).await {
                    found.push(listed);
                }
            }
        }
        Ok(found)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let known = learnt(aws).identifiers.get(item.key.id()).cloned();
        let Some((of_type, identifier)) = known.filter(|_| aws.cx.allows(CLOUD_CONTROL)) else {
            return Unsupported.delete(aws, item).await;
        };
        // One token serves the repeats of this request, and no later attempt: it would get the old failure again.
        let request = aws
            .cloud_control()
            .delete_resource()
            .type_name(of_type.name)
            .identifier(identifier);
        let event = call!(aws, DELETE, request.client_token(uuid::Uuid::new_v4()))?.progress_event;
        match event.as_ref().map(outcome) {
            Some(Operation::Failed(error)) => Err(error),
            _ => Ok(Step::Accepted(event.and_then(|it| it.request_token))),
        }
    }

    async fn operation(&self, aws: &Session<'_>, _item: &Item, token: &str) -> Result<Operation> {
        let request = aws
            .cloud_control()
            .get_resource_request_status()
            .request_token(token);
        let event = call!(aws, "cloudformation:GetResourceRequestStatus", request)?.progress_event;
        Ok(event.as_ref().map_or(Operation::Running, outcome))
    }
}

fn outcome(event: &ProgressEvent) -> Operation {
    use HandlerErrorCode as Code;
    let kind = match (event.operation_status(), event.error_code()) {
        (Some(OperationStatus::Success), _) => return Operation::Succeeded,
        (Some(OperationStatus::CancelComplete), _) => ErrorKind::Stuck,
        (Some(OperationStatus::Failed), Some(Code::AccessDenied | Code::InvalidCredentials)) => {
            ErrorKind::Denied
        }
        (Some(OperationStatus::Failed), Some(Code::InvalidRequest)) => ErrorKind::Invalid,
        // The next attempt reads the resource first, and so sees whether it has gone.
        (Some(OperationStatus::Failed), _) => ErrorKind::Transient,
        _ => return Operation::Running,
    };
    let message = event.status_message().unwrap_or("no reason is given");
    let error = Error::new(kind, message.lines().next().unwrap_or_default()).with_operation(DELETE);
    Operation::Failed(error.with_code(event.error_code().map_or("Cancelled", |it| it.as_str())))
}
