//! Asks whether a delete would be allowed: EC2 by a dry run where that is safe, and otherwise IAM's simulator.

mod dry_run;
mod rights;
mod simulator;

use std::collections::HashMap;

use teardown_core::{Error, ErrorKind, Item, Result};
use tokio::sync::{Mutex, OnceCell};

use crate::{environments, session::Session};

/// What is found out once for a run.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// By region.
    endpoints: Mutex<HashMap<String, dry_run::Endpoint>>,
    /// The user or role whose policies are simulated.
    principal: OnceCell<String>,
}

pub(crate) async fn ask(aws: &Session<'_>, item: &Item) -> Result<()> {
    if item.account.is_some() {
        return Err(unknown("it is in another account"));
    }
    if environments::goes_by_stack(item) || dry_run::try_out(aws, item).await? {
        return Ok(());
    }
    let mut answers = Vec::new();
    for right in rights::of(aws, item).await? {
        answers.push(simulator::check(aws, item, &right).await);
    }
    // A denial is reported ahead of an answer that is only uncertain.
    answers.sort_by_key(|it| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::Denied));
    answers.into_iter().collect()
}

fn unknown(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}
