//! Where a provider looks, and its right to act there: identity, account and locks.

use std::sync::Arc;

use super::recalled::Recalled;
use crate::{
    Error, ErrorKind, Identity, Result, StartError, Tenure,
    calls::{Door, guarded},
};

#[derive(Debug, Default)]
pub(super) struct Seat {
    pub(super) identity: Option<Identity>,
    /// Why there is no identity, until a listing has reported it.
    failure: Option<Error>,
    taken: bool,
    /// An earlier run verified it, and it is not listed again.
    pub(super) excused: bool,
}

impl Seat {
    pub(super) async fn identify(&mut self, door: &Arc<Door>) {
        if self.identity.is_none() && self.failure.is_none() {
            let cx = door.listing_context();
            match guarded(&cx, door.provider.identify(&cx)).await {
                Ok(identity) => self.identity = Some(identity),
                Err(error) => self.failure = Some(error),
            }
        }
    }

    /// One for each owner; none while the account is unknown or wrong.
    pub(super) fn tenures(&self, door: &Door) -> Vec<Tenure> {
        let Some(identity) = self
            .identity
            .as_ref()
            .filter(|it| check_account(door, it).is_ok())
        else {
            return vec![];
        };
        let tenure = |owner| Tenure::new(&door.events.provider, identity.account.as_deref(), owner);
        door.rules
            .selector()
            .owners()
            .map(|owner| tenure(owner.id()))
            .collect()
    }

    /// Precedes every listing. The first time that it succeeds, it locks, and recalls what earlier runs proved.
    pub(super) async fn take(&mut self, door: &Arc<Door>, recalled: &mut Recalled) -> Result<()> {
        self.identify(door).await;
        self.failure.take().map_or(Ok(()), Err)?;
        self.identity
            .iter()
            .try_for_each(|identity| check_account(door, identity))?;
        if self.taken {
            return Ok(());
        }
        let tenures = self.tenures(door);
        if let Some(journal) = &door.settings.journal {
            let held = |error: StartError| Error::new(ErrorKind::InUse, error.to_string());
            tenures
                .iter()
                .try_for_each(|tenure| journal.lock(tenure))
                .map_err(held)?;
            door.events
                .record_in(journal.recorder(door.events.provider.clone(), &tenures));
        }
        if let Some(state) = &door.settings.state {
            (0..)
                .zip(&tenures)
                .for_each(|(owner, tenure)| recalled.add(door, owner, state.proofs(tenure)));
        }
        self.taken = true;
        Ok(())
    }
}

fn check_account(door: &Door, identity: &Identity) -> Result<()> {
    match &door.rules.selector().account {
        Some(wanted) if identity.account.as_ref() != Some(wanted) => {
            let actual = identity.account.as_deref().unwrap_or("no known account");
            let cause = format!("the credentials are for {actual}, not for {wanted}");
            Err(Error::new(ErrorKind::Credentials, cause)
                .with_hint("Use that account's credentials."))
        }
        _ => Ok(()),
    }
}
