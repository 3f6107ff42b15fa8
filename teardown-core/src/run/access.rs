//! Where a provider looks, and its right to act there: identity, account and locks.

use super::ProviderRun;
use crate::{
    model::{Error, ErrorKind, Identity, OwnerIx, Result, Selector},
    provider::guarded,
    store::Tenure,
};

#[derive(Debug, Default)]
pub(crate) struct Access {
    pub(crate) identity: Option<Identity>,
    /// Why there is no identity, until a listing has reported it.
    failure: Option<Error>,
    is_authorized: bool,
}

impl ProviderRun {
    pub(super) async fn identify(&mut self) {
        if self.access.identity.is_some() || self.access.failure.is_some() {
            return;
        }
        let cx = self.calls.listing_context();
        match guarded(&cx, async { self.plugin.provider.identify(&cx).await }).await {
            Ok(identity) => self.access.identity = Some(identity),
            Err(error) => self.access.failure = Some(error),
        }
    }

    /// The locks to take: one for each owner, or none while the account is unknown or wrong.
    pub(super) fn tenures(&self) -> Vec<Tenure> {
        let selector = self.rules.selector();
        let identity = self.access.identity.as_ref();
        let Some(identity) = identity.filter(|it| check_account(selector, it).is_ok()) else {
            return Vec::new();
        };
        let account = identity.account.as_deref();
        selector
            .owners()
            .map(|owner| Tenure::new(&self.plugin.name, account, owner.id()))
            .collect()
    }

    /// Runs before every listing. The first time that it succeeds, it takes the locks and loads the proofs of earlier
    /// runs.
    pub(super) async fn authorize(&mut self) -> Result<()> {
        self.identify().await;
        if let Some(failure) = self.access.failure.take() {
            return Err(failure);
        }
        if let Some(identity) = &self.access.identity {
            check_account(self.rules.selector(), identity)?;
        }
        if self.access.is_authorized {
            return Ok(());
        }
        let tenures = self.tenures();
        if let Some(journal) = &self.control.journal {
            for tenure in &tenures {
                journal
                    .lock(tenure)
                    .map_err(|held| Error::new(ErrorKind::InUse, held.to_string()))?;
            }
            self.recorder = Some(journal.recorder(self.plugin.name.clone(), &tenures));
            self.proofs.begin_storing();
        }
        if let Some(state) = &self.control.state {
            for (owner, tenure) in OwnerIx::all(tenures.len()).zip(&tenures) {
                self.proofs
                    .load(owner, state.proof_lines(tenure), &self.rules);
            }
        }
        self.access.is_authorized = true;
        Ok(())
    }
}

fn check_account(selector: &Selector, identity: &Identity) -> Result<()> {
    match &selector.account {
        Some(wanted) if identity.account.as_ref() != Some(wanted) => {
            let actual = identity.account.as_deref().unwrap_or("no known account");
            let cause = format!("the credentials are for {actual}, not for {wanted}");
            Err(Error::new(ErrorKind::Credentials, cause)
                .with_hint("Use that account's credentials."))
        }
        _ => Ok(()),
    }
}
