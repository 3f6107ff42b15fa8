//! DynamoDB tables.

use async_trait::async_trait;
use aws_sdk_dynamodb::types::{BackupStatus, BackupSummary, TableStatus};
use teardown_core::{Error, ErrorKind, Item, Result, Snapshot, Step};

use crate::{
    environments::{
        copies::{self, State},
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, outside_the_target, pages, spec},
    },
    errors::protected,
    kinds::{Found, Spec, tags},
    session::Session,
};

pub(crate) const BACKUP: &str = "dynamodb:backup";

pub(crate) struct Tables;

#[async_trait]
impl Service for Tables {
    const DELETE: &str = "dynamodb:DeleteTable";

    fn spec(&self) -> Spec {
        spec(TABLE).store().with_snapshots().takes(10)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let names = match only {
            Some(arn) => vec![name_in(arn).to_owned()],
            None => pages!(
                aws,
                "dynamodb:ListTables",
                aws.dynamodb().list_tables(),
                table_names,
                set_exclusive_start_table_name,
                last_evaluated_table_name
            )?,
        };
        Ok(names
            .iter()
            .map(|name| named(by_name(aws, TABLE, name), name))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, table: Found) -> Result<Option<Found>> {
        let request = aws
            .dynamodb()
            .describe_table()
            .table_name(name_of(&table.resource));
        let Some(it) = call!(aws, "dynamodb:DescribeTable", request)?.table else {
            return Ok(None);
        };
        let is_going = it.table_status() == Some(&TableStatus::Deleting);
        let request = aws
            .dynamodb()
            .list_tags_of_resource()
            .resource_arn(table.resource.key.id());
        let tags = match pages!(aws, "dynamodb:ListTagsOfResource", request, tags) {
            // The table is there, but a new one's tags are not yet, and a dying one's no longer.
            Err(error) if error.kind() == ErrorKind::NotFound && is_going => Vec::new(),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(error.with_kind(ErrorKind::Transient));
            }
            tags => tags?,
        };
        let key = it.sse_description().and_then(|it| it.kms_master_key_arn());
        let is_protected = it.deletion_protection_enabled() == Some(true);
        Ok(Some(
            table
                .tagged(tags!(tags))
                .uses(refs::to(aws, KEY, key))
                .size(it.table_size_bytes())
                .incarnation(it.table_id())
                .created(it.creation_date_time())
                .obstacle(is_protected.then(|| protected("deletion protection")))
                .barred_by(outside_the_target(
                    aws,
                    it.replicas().iter().filter_map(|it| it.region_name()),
                ))
                .draining(is_going),
        ))
    }

    fn is_usual(&self, error: &Error) -> bool {
        error.code() == Some("ResourceNotFoundException")
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.dynamodb().delete_table().table_name(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }

    /// A backup takes no tags, so only its name says what it is.
    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        let state = |it: &BackupSummary| match it.backup_status() {
            Some(BackupStatus::Available) => State::Ready,
            Some(BackupStatus::Creating) => State::Pending,
            _ => State::Failed,
        };
        let all = backups(aws, Some(name_of(item))).await?;
        let listed = all
            .iter()
            .filter_map(|it| Some((it.backup_name()?, state(it))));
        let create = |name: String| async move {
            let request = aws
                .dynamodb()
                .create_backup()
                .table_name(name_of(item))
                .backup_name(name);
            call!(aws, "dynamodb:CreateBackup", request).map(drop)
        };
        let (name, is_ready) = copies::ensure(aws, item, listed.collect(), create).await?;
        Ok(Snapshot::new(aws.key(BACKUP, &name), is_ready))
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws.dynamodb().update_table().table_name(name_of(item));
        call!(
            aws,
            "dynamodb:UpdateTable",
            request.deletion_protection_enabled(false)
        )
        .map(drop)
    }
}

async fn backups(aws: &Session<'_>, table: Option<&str>) -> Result<Vec<BackupSummary>> {
    let request = aws
        .dynamodb()
        .list_backups()
        .set_table_name(table.map(Into::into));
    pages!(
        aws,
        "dynamodb:ListBackups",
        request,
        backup_summaries,
        set_exclusive_start_backup_arn,
        last_evaluated_backup_arn
    )
}

/// The backups that `--data snapshot` has made, each with the key that a restore needs.
pub(crate) async fn our_backups(aws: &Session<'_>) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for backup in backups(aws, None).await? {
        let Some(name) = backup.backup_name().filter(|it| copies::is_ours(it)) else {
            continue;
        };
        let request = aws
            .dynamodb()
            .describe_backup()
            .set_backup_arn(backup.backup_arn.clone());
        let described = call!(aws, "dynamodb:DescribeBackup", request)?.backup_description;
        let key = described.and_then(|it| {
            it.source_table_feature_details?
                .sse_description?
                .kms_master_key_arn
        });
        found.push(copies::kept(aws.key(BACKUP, name)).uses(refs::to(aws, KEY, key)));
    }
    Ok(found)
}
