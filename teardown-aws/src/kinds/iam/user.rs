//! Users.

use async_trait::async_trait;
use aws_sdk_iam::types::EntityType;
use futures::FutureExt;
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use super::{POLICY, USER, identity, in_bulk, key, paged, unless_hidden, user_parts};
use crate::{
    errors::{Tolerate, all_denied},
    kinds::{Found, Handler, Query, Spec, gather, tags},
    session::Session,
};

pub(crate) struct Users;

#[async_trait]
impl Handler for Users {
    fn spec(&self) -> Spec {
        Spec::new(USER).global().takes(1).vetoes(&[POLICY])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        if let Query::Ids(names) = query {
            return gather(
                names
                    .iter()
                    .map(|name| read(aws, name).map(Tolerate::if_found).boxed())
                    .collect(),
            )
            .await;
        }
        if let Some(all) = in_bulk(aws, EntityType::User, |page| page.user_detail_list).await? {
            let users = all.iter().filter_map(|it| {
                let user = identity(
                    USER,
                    it.user_name()?,
                    tags!(it.tags()),
                    it.attached_managed_policies(),
                    it.permissions_boundary(),
                );
                Some(user.incarnation(it.user_id()).created(it.create_date()))
            });
            return Ok(users.collect());
        }
        let all = paged!(aws, "iam:ListUsers", aws.iam().list_users(), users)?;
        let names = all.iter().map(|it| it.user_name());
        gather(
            names
                .map(|name| {
                    read(aws, name)
                        .map(move |it| unless_hidden(aws, key(USER, name), query, it))
                        .boxed()
                })
                .collect(),
        )
        .await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let name = item.key.id();
        let delete = || {
            aws.remove("iam:DeleteUser", || {
                aws.iam().delete_user().user_name(name).send()
            })
        };
        let is_conflict = |error: &Error| error.kind() == ErrorKind::InUse;
        let usual = user_parts::remove_usual(aws, name, item.data["attached"] == true).await?;
        let refusal = match delete().await {
            Err(refusal) if is_conflict(&refusal) => refusal,
            result => return result,
        };
        let rare = user_parts::remove_rare(aws, name).await?;
        if rare.any {
            return delete().await;
        }
        // A denied listing matters only if something that it would have shown is in the way.
        match all_denied(&[usual.denials, rare.denials].concat()) {
            Some(denial) if !usual.any => {
                Err(denial.with_detail(&format!("the delete was refused: {}", refusal.message())))
            }
            _ => Err(refusal),
        }
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        let request = || {
            aws.iam()
                .untag_user()
                .user_name(item.key.id())
                .set_tag_keys(Some(keys.into()))
                .send()
        };
        aws.send("iam:UntagUser", request).await.map(drop)
    }
}

async fn read(aws: &Session<'_>, name: &str) -> Result<Found> {
    let user = aws
        .send("iam:GetUser", || {
            aws.iam().get_user().user_name(name).send()
        })
        .await?
        .user;
    let tags = user.as_ref().map(|it| tags!(it.tags())).unwrap_or_default();
    let attached = match aws.cx.selects(&tags) {
        true => user_parts::attached_policies(aws, name)
            .await
            .unless(ErrorKind::Denied)?
            .unwrap_or_default(),
        false => Vec::new(),
    };
    let found = identity(
        USER,
        name,
        tags,
        &attached,
        user.as_ref().and_then(|it| it.permissions_boundary()),
    );
    Ok(found
        .incarnation(user.as_ref().map(|it| it.user_id()))
        .created(user.as_ref().map(|it| it.create_date())))
}
