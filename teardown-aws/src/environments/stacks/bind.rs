//! Ties each listed resource to the stack of which it is a member.

use std::collections::{BTreeSet, HashSet};

use teardown_core::{Error, ErrorKind, Key, Resource, Result};

use super::{
    Member, STACK_TAG, history,
    members::{self, KNOWN_BY_NAME, key_as_member},
    template::{self, Policies, Policy},
};
use crate::{
    discovery::{self, Inventory},
    environments::{
        DELETE_MANAGED, DELETE_RETAINED, cloud_control,
        managers::hold_everything,
        memory::learnt,
        names::{ALL, SECRET, STACK},
        refs,
        service::{READ_IN_FULL, name_of, selector_values},
        targets,
    },
    errors::{DISABLE_PROTECTION, Tolerate, is_out_of_reach},
    kinds::{self, Found},
    session::Session,
};

/// A stack's members, and what its template says of each.
struct Contents {
    members: Vec<Member>,
    policies: Policies,
}

impl Contents {
    async fn of(aws: &Session<'_>, stack: &Resource) -> Result<Self> {
        let (id, version) = (stack.key.id(), stack.data["version"].as_str());
        let mut members = members::of(aws, id, version)
            .await
            .if_found()?
            .unwrap_or_default();
        members.retain(Member::exists);
        let policies = match members.is_empty() {
            true => Policies::new(),
            false => match template::policies(aws, id, version).await {
                // Without its template, the stack's members are still known, and the stack holds them.
                Err(error) if is_out_of_reach(&error) => Policies::new(),
                policies => policies?,
            },
        };
        Ok(Self { members, policies })
    }

    fn policy_of(&self, member: &Member) -> Policy {
        self.policies
            .get(&member.logical_id)
            .copied()
            .unwrap_or(Policy::Unknown)
    }

    fn doomed(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|it| self.policy_of(it) != Policy::Retain)
    }
}

pub(crate) fn is_member(aws: &Session<'_>, resource: &Resource) -> bool {
    learnt(aws).members.contains(&key_as_member(resource))
}

fn is_ours(aws: &Session<'_>, stack: &Resource) -> bool {
    aws.owns(&stack.tags) || targets::is_named(aws, stack) || is_member(aws, stack)
}

pub(crate) fn spare_if_retained(aws: &Session<'_>, resource: Resource) -> Resource {
    let stack = learnt(aws).retained.get(&resource.key).cloned();
    match stack {
        Some(stack) => {
            resource.kept_by_tool(format!("the stack {stack} retains it"), DELETE_RETAINED)
        }
        None => resource,
    }
}

/// Has the members of our stacks looked up, whatever their tags.
pub(crate) async fn learn(inventory: &mut Inventory<'_>) {
    let anywhere = inventory.aws.session(inventory.cx, "");
    learnt(&anywhere).members.clear();
    let mut done = HashSet::new();
    loop {
        let is_next =
            |it: &&Found| !done.contains(&it.resource.key) && is_ours(&anywhere, &it.resource);
        let next = inventory
            .of_kind(STACK)
            .find(is_next)
            .map(|it| it.resource.clone());
        let Some(stack) = next else {
            return;
        };
        done.insert(stack.key.clone());
        if let Err(error) = look_inside(inventory, &stack).await {
            hold_everything(inventory, STACK, stack.key.scope(), error);
        }
    }
}

async fn look_inside(inventory: &mut Inventory<'_>, stack: &Resource) -> Result<()> {
    let aws = inventory.aws.session(inventory.cx, stack.key.scope());
    let contents = Contents::of(&aws, stack).await?;
    learnt(&aws)
        .members
        .extend(contents.doomed().filter_map(|it| it.key.clone()));
    let keys = contents.members.iter().filter_map(|it| it.key.clone());
    let mut parts: Vec<Key> = keys
        .filter(|it| !KNOWN_BY_NAME.contains(&it.kind()))
        .collect();
    // Only the tag index shows a keep mark on a member of another type.
    if contents.members.iter().any(|it| it.key.is_none()) {
        for (arn, tags) in discovery::tagged(&aws, STACK_TAG, stack.key.id()).await? {
            match refs::by_arn(&aws, &arn).filter(|it| kinds::is_known(it.kind())) {
                Some(key) => parts.push(key),
                None => drop(inventory.add_all(kinds::unsupported::from_index(&aws, &arn, tags))),
            }
        }
    }
    inventory.edit(&stack.key, |it| it.with_parts(parts));
    Ok(())
}

pub(crate) async fn bind(inventory: &mut Inventory<'_>) {
    for region in inventory.aws.regions() {
        let aws = inventory.aws.session(inventory.cx, region);
        let is_near =
            |it: &&Resource| ["", region].contains(&it.key.scope()) && aws.may_be_ours(it);
        let ours: Vec<Resource> = inventory
            .found
            .values()
            .map(|it| &it.resource)
            .filter(is_near)
            .cloned()
            .collect();
        if inventory.has_failed(STACK, region) {
            hold_by_tag(inventory, &aws, &ours);
        } else if inventory.has_asked(STACK, region) && !ours.is_empty() {
            match bind_in(inventory, &aws, &ours).await {
                Err(error)
                    if is_out_of_reach(&error) && !ours.iter().any(|it| it.key.kind() == STACK) =>
                {
                    inventory.sink.note(format!(
                        "a stack may manage or retain some of what is selected: {error}"
                    ));
                    hold_by_tag(inventory, &aws, &ours);
                }
                Err(error) => hold_everything(inventory, STACK, region, error),
                Ok(()) => {}
            }
        }
    }
    inventory.edit_all(|found| match found.resource.key.kind() {
        STACK if found.resource.data["has_data"] != true => found.with(Resource::without_data),
        _ => found,
    });
}

/// Where stacks cannot be read, their tag holds a member, unless version 0.1 deleted its kind.
fn hold_by_tag(inventory: &mut Inventory<'_>, aws: &Session<'_>, ours: &[Resource]) {
    let is_new = |kind: &str| ALL.contains(&kind) || !kinds::is_known(kind);
    for member in ours.iter().filter(|it| is_new(it.key.kind())) {
        let stack = refs::to_arns(aws, member.tags.get(STACK_TAG));
        inventory.edit(&member.key, |it| {
            it.each(stack, |it, stack| it.managed_by(stack, DELETE_MANAGED))
        });
    }
}

async fn bind_in(
    inventory: &mut Inventory<'_>,
    aws: &Session<'_>,
    ours: &[Resource],
) -> Result<()> {
    let here = inventory
        .of_kind(STACK)
        .filter(|it| it.resource.key.scope() == aws.region);
    let stacks: Vec<Resource> = here.map(|it| it.resource.clone()).collect();
    let cited: BTreeSet<&str> = ours
        .iter()
        .filter_map(|it| it.tags.get(STACK_TAG))
        .collect();
    let is_lead = |it: &Resource| {
        cited.contains(it.key.id()) || selector_values(aws).any(|value| name_of(it).contains(value))
    };
    // What belongs to no region has no tag of its stack, so any stack may have it.
    let reads_all = stacks.len() <= READ_IN_FULL || ours.iter().any(|it| it.key.scope().is_empty());
    let mut bound = HashSet::new();
    for stack in stacks
        .iter()
        .filter(|it| reads_all || is_ours(aws, it) || is_lead(it))
    {
        match bind_to(inventory, aws, stack, ours).await {
            Ok(tied) => bound.extend(tied),
            Err(error) if is_out_of_reach(&error) && !is_ours(aws, stack) => {
                inventory.sink.note(format!(
                    "the stack {} may manage or retain some of what is selected: {error}",
                    name_of(stack)
                ));
                let tagged = ours
                    .iter()
                    .filter(|it| it.tags.get(STACK_TAG) == Some(stack.key.id()));
                hold_by_tag(inventory, aws, &Vec::from_iter(tagged.cloned()));
            }
            Err(error) => return Err(error),
        }
    }
    let loose: Vec<&Resource> = ours.iter().filter(|it| !bound.contains(&it.key)).collect();
    history::remember(aws, stacks.iter().map(name_of));
    let retained = history::retained_among(aws, inventory.sink, &loose).await?;
    learnt(aws).retained.extend(retained);
    Ok(())
}

/// Returns the keys of the listed members, unless the stack has nothing to do with us.
async fn bind_to(
    inventory: &mut Inventory<'_>,
    aws: &Session<'_>,
    stack: &Resource,
    ours: &[Resource],
) -> Result<Vec<Key>> {
    let (id, version) = (stack.key.id(), stack.data["version"].as_str());
    let members = members::of(aws, id, version)
        .await
        .if_found()?
        .unwrap_or_default();
    // While a stack changes, its list of members is behind.
    let let_go = ours
        .iter()
        .filter(|it| version.is_some() && members::was_let_go(it, id, &members));
    learnt(aws)
        .retained
        .extend(let_go.map(|it| (it.key.clone(), name_of(stack).into())));
    let has_ours = |it: &Member| ours.iter().any(|ours| it.is(ours, id));
    if !is_ours(aws, stack) && !members.iter().any(has_ours) {
        return Ok(Vec::new());
    }
    let contents = Contents::of(aws, stack).await?;
    let tied = tie_members(inventory, aws, stack, &contents);
    if is_ours(aws, stack) {
        weigh(inventory, stack, &contents);
    }
    Ok(tied)
}

/// Returns the keys of the listed members.
fn tie_members(
    inventory: &mut Inventory<'_>,
    aws: &Session<'_>,
    stack: &Resource,
    contents: &Contents,
) -> Vec<Key> {
    let mut tied = Vec::new();
    inventory.edit_all(|mut found| {
        let Some(member) = contents
            .members
            .iter()
            .filter(|it| it.is(&found.resource, stack.key.id()))
            .max_by_key(|it| (it.key.is_some(), contents.policy_of(it) == Policy::Retain))
        else {
            return found;
        };
        tied.push(found.resource.key.clone());
        let is_retained = contents.policy_of(member) == Policy::Retain;
        if is_retained {
            learnt(aws)
                .retained
                .insert(found.resource.key.clone(), name_of(stack).into());
        } else if is_ours(aws, stack) && !member.is_custom() {
            // CloudFormation deletes types that we do not.
            found
                .resource
                .obstacle
                .take_if(|it| it.kind() == ErrorKind::Unsupported);
        }
        // A custom resource may give any id as its own, so its claim can protect a resource but never delete one.
        if member.is_custom() {
            return found.with(|it| it.managed_by(stack.key.clone(), DELETE_MANAGED));
        }
        let obstacle = found.resource.obstacle.as_ref();
        let is_protected =
            obstacle.is_some_and(|it| it.remedies().iter().any(|it| it == DISABLE_PROTECTION));
        let key = || stack.key.clone();
        found.with(|it| {
            // One that outlives its stack was left on purpose, so the claim ends with the stack.
            let it = it
                .managed_by(key(), DELETE_MANAGED)
                .derived_while([key()], "it is a member of our stack");
            match (is_retained, is_protected) {
                (true, _) => it,
                // CloudFormation would fail on it, so the remedy has it deleted first.
                (false, true) => it.goes_with(key()).goes_before(key()),
                (false, false) => it.goes_with(key()),
            }
        })
    });
    tied
}

/// Gives our stack the obstacles and notes that only its list of members and its template show.
fn weigh(inventory: &mut Inventory<'_>, stack: &Resource, contents: &Contents) {
    let name = name_of(stack);
    let describe = |it: &Member| format!("{} ({})", it.logical_id, it.type_name);
    let hold = |cause: String| Error::new(ErrorKind::Protected, cause);
    let undecided = contents
        .doomed()
        .find(|it| contents.policy_of(it) == Policy::Unknown)
        .map(|it| {
            hold(format!(
                "its template does not show whether it retains {}",
                describe(it)
            ))
            .with_hint("Delete the stack by hand, then run again.")
        });
    let is_unread = |it: &&Member| {
        it.key
            .as_ref()
            .is_some_and(|key| inventory.has_failed(key.kind(), key.scope()))
    };
    let unread = contents.doomed().find(is_unread).map(|it| {
        hold(format!("its member {} could not be read", describe(it)))
            .with_hint("Allow its kind to be listed, then run again.")
    });
    let stores = contents
        .doomed()
        .filter(|it| it.key.is_none() && cloud_control::is_data(&it.type_name));
    let stores: Vec<String> = stores.map(describe).collect();
    if !stores.is_empty() {
        inventory.sink.note(format!(
            "the stack {name} holds data in {}",
            stores.join(", ")
        ));
    }
    for secret in contents
        .doomed()
        .filter(|it| it.key.as_ref().is_some_and(|it| it.kind() == SECRET))
    {
        inventory.sink.note(format!(
            "the stack {name} deletes its secret {} with no recovery window",
            secret.logical_id
        ));
    }
    inventory.edit(&stack.key, |it: Found| {
        it.data("has_data", !stores.is_empty())
            .barred_by(undecided.or(unread))
    });
}
