//! A network's private connection to Google's services. Compute shows it as a peering, but must not be the one to end it.

use http::Method;
use serde_json::json;
use teardown_core::{Context, Error, ErrorKind, Key, Result, Step, kit::Operation};

use super::handler::{name_of, poll};
use crate::{
    cloud::{Cloud, segments},
    operations::Progress,
    remedies::REMOVE_PEERING,
};

pub(crate) const PEERING: &str = "servicenetworking-googleapis-com";
const API: &str = "servicenetworking";

pub(crate) async fn delete(cloud: &Cloud, cx: &Context, network: &Key) -> Result<Step> {
    // Networks are listed only in the target's own project.
    if cloud.project_of(network) != cloud.site.project() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "it is another project's connection",
        ));
    }
    let number = cloud.project_number(cx).await.map_err(explained)?;
    let path = format!("v1/services/servicenetworking.googleapis.com/connections/{PEERING}");
    let body =
        json!({"consumerNetwork": format!("projects/{number}/global/networks/{}", network.id())});
    let request = || cloud.json(Method::POST, API, &path, &[], Some(&body));
    let operation = cx
        .call("servicenetworking.services.deleteConnection", request)
        .await
        .map_err(explained)?;
    Ok(Step::Accepted(Some(name_of(&operation)?)))
}

pub(crate) async fn operation(cloud: &Cloud, cx: &Context, name: &str) -> Result<Operation> {
    Ok(
        match poll(cloud, cx, API, &format!("v1/{}", segments(name))).await? {
            Progress::Failed(error) => Operation::Failed(explained(error)),
            progress => progress.into(),
        },
    )
}

/// The service producers hold the connection for longer than any run lasts, so the delete is not retried.
fn explained(error: Error) -> Error {
    if error.message().contains("still using this connection") {
        let hint = "Google holds it while any instance uses it, and for up to four days after the last Cloud SQL instance \
            is deleted. Run again then.";
        return error
            .with_kind(ErrorKind::Protected)
            .with_hint(hint)
            .with_remedy(REMOVE_PEERING);
    }
    match error.kind() {
        ErrorKind::Denied => error.with_remedy(REMOVE_PEERING),
        _ => error,
    }
}
