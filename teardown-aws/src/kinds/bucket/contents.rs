//! Empties a bucket a few pages at a time, so that memory stays bounded however large it is.

use aws_sdk_s3::{
    operation::list_object_versions::ListObjectVersionsOutput,
    types::{Delete, EncodingType, ObjectIdentifier},
};
use futures::{TryStreamExt, stream};
use percent_encoding::percent_decode_str;
use teardown_core::{Error, ErrorKind, Result};

use crate::{
    errors::{Tolerate, from_code},
    session::Session,
};

const PAGES_PER_STEP: usize = 32;
const DELETES_AT_ONCE: usize = 8;
const DELETE_VERSION: &str = "s3:DeleteObjectVersion";
const DELETE: &str = "s3:DeleteObject";

type Marker = (Option<String>, Option<String>);

/// Deletes the first versions and delete markers, listing while it deletes. Says whether more remain.
pub(crate) async fn delete_some(aws: &Session<'_>, bucket: &str) -> Result<bool> {
    let more = std::sync::atomic::AtomicBool::new(false);
    let next_page = |(pages, marker): (usize, Option<Marker>)| {
        let more = &more;
        async move {
            let Some((key, version)) = marker.filter(|_| pages < PAGES_PER_STEP) else {
                return Ok(None);
            };
            let request = aws
                .s3()
                .list_object_versions()
                .bucket(bucket)
                .expected_bucket_owner(&aws.caller.account);
            let request = request
                .encoding_type(EncodingType::Url)
                .set_key_marker(key)
                .set_version_id_marker(version);
            let page = aws
                .send("s3:ListBucketVersions", || request.clone().send())
                .await?;
            let truncated = page.is_truncated() == Some(true);
            more.store(truncated, std::sync::atomic::Ordering::Relaxed);
            let next = (
                page.next_key_marker().map(|key| decode(&page, key)),
                page.next_version_id_marker.clone(),
            );
            Result::<_>::Ok(Some((
                objects(&page)?,
                (pages + 1, truncated.then_some(next)),
            )))
        }
    };
    let pages = stream::try_unfold((0, Some((None, None))), next_page);
    pages
        .try_for_each_concurrent(DELETES_AT_ONCE, |objects| delete(aws, bucket, objects))
        .await?;
    Ok(more.into_inner())
}

fn decode(page: &ListObjectVersionsOutput, key: &str) -> String {
    match page.encoding_type() {
        Some(EncodingType::Url) => percent_decode_str(&key.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned(),
        _ => key.into(),
    }
}

fn objects(page: &ListObjectVersionsOutput) -> Result<Vec<ObjectIdentifier>> {
    let versions = page.versions().iter().map(|it| (it.key(), it.version_id()));
    let markers = page
        .delete_markers()
        .iter()
        .map(|it| (it.key(), it.version_id()));
    let object = |(key, version): (Option<&str>, Option<&str>)| {
        let object = ObjectIdentifier::builder().set_key(key.map(|key| decode(page, key)));
        object
            .set_version_id(version.map(Into::into))
            .build()
            .map_err(invalid)
    };
    versions.chain(markers).map(object).collect()
}

/// Naming any version, even "null", needs a right that the installer's policy lacks.
async fn delete(aws: &Session<'_>, bucket: &str, objects: Vec<ObjectIdentifier>) -> Result<()> {
    let has_versions = objects
        .iter()
        .any(|it| it.version_id().is_some_and(|id| id != "null"));
    if !has_versions && !objects.is_empty() && never_had_versions(aws, bucket).await? {
        let mut by_key = objects.clone();
        by_key.iter_mut().for_each(|it| it.version_id = None);
        return match delete_with(aws, DELETE, bucket, by_key).await {
            Err(denial) if denial.kind() == ErrorKind::Denied => {
                delete_with(aws, DELETE_VERSION, bucket, objects)
                    .await
                    .unless(ErrorKind::Denied)?
                    .ok_or(denial)
            }
            result => result,
        };
    }
    delete_with(aws, DELETE_VERSION, bucket, objects).await
}

/// Once versioning has been on, a delete by key alone only adds a marker.
async fn never_had_versions(aws: &Session<'_>, bucket: &str) -> Result<bool> {
    let request = aws
        .s3()
        .get_bucket_versioning()
        .bucket(bucket)
        .expected_bucket_owner(&aws.caller.account);
    let reply = aws
        .send("s3:GetBucketVersioning", || request.clone().send())
        .await;
    Ok(reply
        .unless(ErrorKind::Denied)?
        .is_some_and(|it| it.status.is_none()))
}

async fn delete_with(
    aws: &Session<'_>,
    action: &'static str,
    bucket: &str,
    objects: Vec<ObjectIdentifier>,
) -> Result<()> {
    // XML cannot carry most control characters, so such keys go in a URL instead.
    let (odd, plain): (Vec<_>, Vec<_>) = objects
        .into_iter()
        .partition(|it| it.key().contains(char::is_control));
    for object in odd {
        let request = aws
            .s3()
            .delete_object()
            .bucket(bucket)
            .expected_bucket_owner(&aws.caller.account);
        let request = request.key(object.key).set_version_id(object.version_id);
        aws.send(action, || request.clone().send()).await?;
    }
    for objects in plain.chunks(1000) {
        let batch = Delete::builder()
            .set_objects(Some(objects.into()))
            .quiet(true)
            .build()
            .map_err(invalid)?;
        let request = aws
            .s3()
            .delete_objects()
            .bucket(bucket)
            .expected_bucket_owner(&aws.caller.account)
            .delete(batch);
        let reply = aws.send(action, || request.clone().send()).await?;
        let failures = reply.errors().iter().map(|it| {
            let message = format!(
                "{}: {}",
                it.key().unwrap_or_default(),
                it.message().unwrap_or("no message")
            );
            from_code(action, it.code().unwrap_or("Unknown"), &message, None)
        });
        if let Some(failure) = failures
            .into_iter()
            .find(|failure| failure.kind() != ErrorKind::NotFound)
        {
            return Err(match failure.kind() {
                ErrorKind::Denied => failure.with_hint(format!(
                    "Allow the IAM action {action}, or lift the object's lock."
                )),
                _ => failure,
            });
        }
    }
    Ok(())
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, error.to_string())
}
