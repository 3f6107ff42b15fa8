//! A simulated cloud with one oddity, and the set-ups that several files share.

use std::{sync::atomic::AtomicU32, sync::atomic::Ordering::Relaxed};

use teardown_core::{
    Api, Builder, Context, Error, ErrorKind, Gap, Identity, Item, Key, Kind, Limits, Mark,
    Observation, Provider, Resource, Result, Sink, StateDir, Step, Teardown, async_trait,
};
use teardown_sim::{Cloud, Thing, Trouble, Weather, owned_by, owner};
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{cloud, cloud_in, key, left, ours, run, secs, untagged};

#[track_caller]
pub(crate) fn assert_stays(cloud: &Cloud, id: &str) {
    let left = left(cloud);
    assert!(left.iter().any(|it| it == id), "{id} went; left: {left:?}");
}

pub(crate) fn plumbing(id: &str) -> Key {
    Key::new("plumbing", "", id)
}

pub(crate) fn with_plumbing(things: impl IntoIterator<Item = Thing>) -> Cloud {
    let cloud = cloud(things);
    let mut kind = Kind::default();
    kind.plumbing = true;
    cloud.define_kind("plumbing", kind);
    cloud
}

/// Delays the delete of `id` by ten seconds.
pub(crate) fn delay_of(id: &str) -> Thing {
    ours("delay").takes(secs(10)).goes_before(&key(id))
}

pub(crate) fn refuses_as_protected() -> Trouble {
    Trouble::Refuses(Error::new(ErrorKind::Protected, "termination protection"))
}

pub(crate) fn waiting(cloud: &Cloud) -> Builder {
    let mut limits = Limits::default();
    limits.deadline = secs(300);
    run(cloud).wait_for_blockers(true).limits(limits)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quirk {
    /// The first delete takes effect, and its reply is lost.
    LosesTheReply,
    /// Each delete is answered with an error, after 20 s.
    SlowGatewayError,
    AlwaysThrottlesDeletes,
    /// A listing is served one call, and then the connection is reset.
    AnswersThenResets,
    /// A listing reports a gap, and then goes on for hours.
    GapThenSlow,
    /// Once `slow` has been deleted, observations call it deleting.
    OnlyObservationsShowDeleting,
    /// The first delete of `check` says gone, and does nothing.
    FalseGoneOnce,
    DetachSaysNotFound,
    RefreshHangs,
    ReadsBeforeDeleting,
    ListsOtherTwiceAndObservesItSlowly,
    AlsoListsVolumeAsOurs,
}

pub(crate) struct Odd(Cloud, Quirk, AtomicU32);

pub(crate) fn odd(cloud: &Cloud, quirk: Quirk) -> Odd {
    Odd(cloud.clone(), quirk, AtomicU32::new(0))
}

pub(crate) fn run_odd(cloud: &Cloud, quirk: Quirk) -> Builder {
    Teardown::builder()
        .provider(odd(cloud, quirk), owner("us"))
        .seed(1)
}

#[async_trait]
impl Provider for Odd {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn marks(&self) -> Vec<Mark> {
        self.0.marks()
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        self.0.identify(cx).await
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        match self.1 {
            Quirk::AnswersThenResets => {
                cx.call("page", || async { Ok(()) }).await?;
                sink.found(Resource::new(key("neighbour")).tagged(owned_by("them")));
                cx.call("page", || async { Err(silence()) }).await
            }
            Quirk::GapThenSlow => {
                let error = Error::new(ErrorKind::Denied, "no right to list");
                sink.gap(Gap::new("bucket", error));
                loop {
                    cx.call("page", || async {
                        sleep(secs(10)).await;
                        Ok(())
                    })
                    .await?;
                }
            }
            Quirk::ListsOtherTwiceAndObservesItSlowly => {
                sink.found(Resource::new(key("other")));
                self.0.discover(cx, sink).await
            }
            Quirk::AlsoListsVolumeAsOurs => {
                if self.0.inventory().contains(&key("volume")) {
                    sink.found(Resource::new(key("volume")).tagged(owned_by("us")));
                }
                self.0.discover(cx, sink).await
            }
            _ => self.0.discover(cx, sink).await,
        }
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        match self.1 {
            Quirk::LosesTheReply if self.2.fetch_add(1, Relaxed) == 0 => {
                self.0.delete(cx, item).await?;
                Err(silence())
            }
            Quirk::SlowGatewayError => {
                cx.call("delete", || async {
                    sleep(secs(20)).await;
                    Err(Error::new(ErrorKind::Transient, "bad gateway").with_code("502"))
                })
                .await
            }
            Quirk::AlwaysThrottlesDeletes => {
                cx.call("delete", || async {
                    Err(Error::new(ErrorKind::Throttled, "quota exceeded"))
                })
                .await
            }
            Quirk::FalseGoneOnce
                if item.key.id() == "check" && self.2.fetch_add(1, Relaxed) == 0 =>
            {
                Ok(Step::Gone)
            }
            Quirk::OnlyObservationsShowDeleting if item.key.id() == "slow" => {
                self.2.store(1, Relaxed);
                self.0.delete(cx, item).await
            }
            Quirk::ReadsBeforeDeleting => {
                cx.call("list parts", || async { Ok(()) }).await?;
                self.0.delete(cx, item).await
            }
            _ => self.0.delete(cx, item).await,
        }
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        if self.1 == Quirk::ListsOtherTwiceAndObservesItSlowly && item.key.id() == "other" {
            let slow = || async {
                sleep(secs(100)).await;
                Ok(())
            };
            cx.call(Api::new("slow").timeout(secs(200)), slow).await?;
        }
        let is_going = self.1 == Quirk::OnlyObservationsShowDeleting
            && item.key.id() == "slow"
            && self.2.load(Relaxed) == 1;
        Ok(match self.0.observe(cx, item).await? {
            Observation::Present(_) if is_going => Observation::Deleting(None),
            other => other,
        })
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        self.0.holders(cx, item, refusal).await
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        if self.1 == Quirk::DetachSaysNotFound {
            return Err(Error::new(ErrorKind::NotFound, "no such operation"));
        }
        self.0.detach(cx, from, to).await
    }

    async fn refresh_credentials(&self) {
        if self.1 == Quirk::RefreshHangs {
            std::future::pending::<()>().await;
        }
    }
}

pub(crate) fn silence() -> Error {
    Error::new(ErrorKind::Transient, "connection reset")
}

pub(crate) fn journalled(builder: Builder, state: &TempDir) -> Builder {
    builder.journal(StateDir::new(state.path()).journal())
}

pub(crate) fn within(seconds: u64) -> Limits {
    let mut limits = Limits::default();
    limits.deadline = secs(seconds);
    limits
}

/// A cloud that cannot tag, and whose listings show for `stale` seconds what has gone.
pub(crate) fn plain(
    has_incarnations: bool,
    stale: u64,
    things: impl IntoIterator<Item = Thing>,
) -> Cloud {
    let mut weather = Weather::default();
    weather.adopts = false;
    weather.has_incarnations = has_incarnations;
    weather.stale_for = secs(stale);
    cloud_in(weather, things)
}

pub(crate) fn pool() -> Thing {
    ours("pool").uses(&key("check"))
}

pub(crate) fn check() -> Thing {
    untagged("check").derived_from(&key("pool"))
}

pub(crate) fn holder() -> Thing {
    untagged("holder").uses_unseen(&key("check"))
}

#[track_caller]
pub(crate) fn assert_honest(report: &teardown_core::Report, cloud: &Cloud) {
    let left = left(cloud);
    assert!(
        !report.outcome.is_clean() || left.is_empty(),
        "{left:?} is left: {report}"
    );
}
