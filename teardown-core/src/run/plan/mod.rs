//! The first listing of a run.

mod destroy;
mod preview;
mod typos;

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::{Settings, approved::Approved, milestones::Milestones, stage::Stage, target::Target};
use crate::{Error, ErrorKind, Outcome, Searched, StartError, brief};

/// What a listing found, judged and ordered. [Read](Self::preview) it, then [carry it out](Self::destroy) or drop it.
#[must_use = "a plan deletes nothing until `destroy` is called"]
pub struct Plan {
    stages: Vec<Stage>,
    settings: Arc<Settings>,
    took: Duration,
    made: Instant,
    milestones: Milestones,
    pub(super) warnings: Vec<String>,
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("stages", &self.stages.len())
            .finish_non_exhaustive()
    }
}

impl Plan {
    pub(super) async fn new(
        mut stages: Vec<Stage>,
        settings: Arc<Settings>,
        started: Instant,
    ) -> Result<Self, StartError> {
        let deadline = settings.limits.deadline;
        let first_look = async {
            let mut targets: Vec<_> = stages
                .iter_mut()
                .flat_map(|stage| &mut stage.targets)
                .collect();
            if let Some(journal) = &settings.journal {
                join_all(
                    targets
                        .iter_mut()
                        .map(|target| target.seat.identify(&target.door)),
                )
                .await;
                // All runs lock in one order, so that one of those that start together gets every lock.
                let tenures: BTreeSet<_> = targets
                    .iter()
                    .flat_map(|target| target.seat.tenures(&target.door))
                    .collect();
                tenures.iter().try_for_each(|tenure| journal.lock(tenure))?;
            }
            join_all(targets.into_iter().map(Target::look)).await;
            Ok::<_, StartError>(())
        };
        let late = timeout_at(started + deadline, first_look)
            .await
            .ok()
            .transpose()?
            .is_none();
        for target in stages.iter_mut().flat_map(|stage| &mut stage.targets) {
            if target.survey.is_none() && target.door.refused_credentials().is_none() {
                let cause = match late {
                    true => format!(
                        "the listing did not finish within the deadline of {}",
                        brief(deadline)
                    ),
                    false => "the run ended before the listing did".into(),
                };
                target
                    .gaps
                    .push(target.gap(Error::new(ErrorKind::Transient, cause)));
            }
        }
        let milestones = Milestones::resume(&mut stages, &settings);
        Ok(Self {
            stages,
            settings,
            took: started.elapsed(),
            made: Instant::now(),
            milestones,
            warnings: vec![],
        })
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.stages.iter().flat_map(|stage| &stage.targets)
    }

    /// Deletes nothing beyond the [preview](Self::preview), as if it had been given to [`Builder::within`](crate::Builder::within).
    pub fn confined(mut self) -> Self {
        let preview = self.preview();
        for target in self.stages.iter_mut().flat_map(|stage| &mut stage.targets) {
            target.ledger.approved = Some(Approved::new(target.door.clone(), &preview));
        }
        self
    }

    fn closing_warnings(&self, outcome: Outcome, searched: &[Searched]) -> Vec<String> {
        let places = searched
            .iter()
            .map(|searched| &searched.identity.description);
        let places = places.filter(|place| outcome == Outcome::NothingFound && !place.is_empty());
        let doubts = places.map(|place| {
            format!("nothing was found in {place}; check that this is the right place")
        });
        self.warnings.iter().cloned().chain(doubts).collect()
    }
}
