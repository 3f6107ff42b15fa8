//! Follows the changes that Azure finishes later. Their URLs are signed, so the engine gets only a number.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::{StatusCode, Url};
use teardown_core::{Context, Result, Step, kit::Operation};
use tokio::time::Instant;

use crate::{
    client::{Client, Reply, Service},
    errors::{self, header},
};

const LONGEST_PAUSE: u64 = 600;

#[derive(Default)]
pub(crate) struct Operations(Mutex<Vec<Pending>>);

#[derive(Clone)]
struct Pending {
    url: Url,
    /// It answers with a `status`. Otherwise it answers 202 until it is done.
    has_status: bool,
    not_before: Instant,
}

fn next_look(reply: &Reply) -> Instant {
    let seconds = header(&reply.headers, "retry-after").and_then(|it| it.parse().ok());
    Instant::now() + Duration::from_secs(seconds.unwrap_or(0).min(LONGEST_PAUSE))
}

impl Operations {
    fn all(&self) -> MutexGuard<'_, Vec<Pending>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The headers come first, since a 200 may have an operation too.
    pub(crate) fn step(&self, client: &Client, reply: &Reply) -> Step {
        let with_status = header(&reply.headers, "azure-asyncoperation");
        let Some(link) = with_status.or(header(&reply.headers, "location")) else {
            return match reply.status {
                StatusCode::ACCEPTED => Step::Accepted(None),
                _ => Step::Gone,
            };
        };
        let Ok(url) = client.own_url(Service::ResourceManager, link) else {
            return Step::Accepted(None);
        };
        let mut all = self.all();
        all.push(Pending {
            url,
            has_status: with_status.is_some(),
            not_before: next_look(reply),
        });
        Step::Accepted(Some((all.len() - 1).to_string()))
    }

    pub(crate) async fn look(
        &self,
        client: &Client,
        cx: &Context,
        token: &str,
    ) -> Result<Operation> {
        let known = token
            .parse()
            .ok()
            .and_then(|at: usize| Some((at, self.all().get(at)?.clone())));
        let Some((at, pending)) = known else {
            return Ok(Operation::Unknown);
        };
        if Instant::now() < pending.not_before {
            return Ok(Operation::Running);
        }
        let reply = client.poll(cx, &pending.url).await?;
        self.all()[at].not_before = next_look(&reply);
        let status = reply.body["status"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        Ok(
            match (pending.has_status, reply.status.as_u16(), status.as_str()) {
                (true, 200, "succeeded") | (false, 200 | 204, _) => Operation::Succeeded,
                (true, 200, "failed" | "canceled") => {
                    Operation::Failed(errors::from_body(None, &reply.body))
                }
                (_, 200..=299, _) => Operation::Running,
                (false, 400 | 409, _) => Operation::Failed(errors::from_reply(
                    reply.status,
                    &reply.headers,
                    &reply.body,
                )),
                // The right to ask may have gone with the resource.
                _ => Operation::Unknown,
            },
        )
    }
}
