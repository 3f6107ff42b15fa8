//! Random graphs, faults and cancellation points. A failure names its seed, which replays it exactly.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use teardown_core::{CancellationToken, Error, ErrorKind, Fate, Key, Kind, Limits, Outcome, Tags};
use teardown_sim::{Cloud, RateLimit, Thing, Trouble, Weather, owned_by};
use tokio::time::{Instant, sleep};

use crate::{run, secs};

/// Set `TEARDOWN_SEEDS` for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TEARDOWN_SEEDS").map_or(400, |count| count.parse().unwrap())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Whose {
    Owned,
    /// Untagged, and citing this earlier thing.
    Citing(usize),
    Kept,
    Foreign,
    Shared,
    Nobodys,
}

/// A random cloud, and the truth about it, worked out without the engine.
struct Case {
    cloud: Cloud,
    keys: Vec<Key>,
    whose: Vec<Whose>,
    /// Pairs of a thing and what it uses or needs.
    wants: Vec<(usize, usize)>,
    limits: Limits,
    stale_for: Duration,
    remove_blockers: bool,
}

#[derive(Clone, Copy)]
struct Mix {
    neighbours: bool,
    trouble: bool,
    faults: bool,
}

impl Case {
    fn new(seed: u64, mix: Mix) -> Self {
        let mut rng = Rng::with_seed(seed);
        let weather = weather(&mut rng, mix);
        let (stale_for, cloud) = (weather.stale_for, Cloud::new(weather));
        for name in ["plumbing", "data"] {
            let mut kind = Kind::default();
            (kind.plumbing, kind.delete_batch, kind.observe_batch) =
                (name == "plumbing", rng.usize(1..4), rng.usize(1..9));
            (kind.concurrency, kind.estimate) = (rng.usize(1..6), secs(rng.u64(0..40)));
            cloud.define_kind(name, kind);
        }
        let size = rng.usize(1..30);
        let keys: Vec<_> = (0..size)
            .map(|at| Key::new(["plumbing", "data"][rng.usize(..2)], "", &format!("t{at}")))
            .collect();
        let mut limits = Limits::default();
        limits.concurrent_calls = rng.usize(1..12);
        let mut case = Self {
            cloud,
            keys,
            whose: Vec::new(),
            wants: Vec::new(),
            limits,
            stale_for,
            remove_blockers: rng.bool(),
        };
        (0..size).for_each(|at| case.add(at, &mut rng, mix));
        case
    }

    fn add(&mut self, at: usize, rng: &mut Rng, mix: Mix) {
        let whose = match rng.usize(..if mix.neighbours { 20 } else { 14 }) {
            11..14 if at > 0 => Whose::Citing(rng.usize(..at)),
            14 => Whose::Kept,
            15 | 16 => Whose::Foreign,
            17 => Whose::Shared,
            18 | 19 => Whose::Nobodys,
            _ => Whose::Owned,
        };
        let tags: Tags = match whose {
            Whose::Owned => owned_by("us"),
            Whose::Kept => [("cluster/us", "owned"), ("teardown-keep", "true")].into(),
            Whose::Foreign if rng.bool() => {
                [("cluster/us", "owned"), ("cluster/them", "shared")].into()
            }
            Whose::Foreign => owned_by("them"),
            Whose::Shared => [("cluster/us", "shared"), ("note", "stays")].into(),
            Whose::Citing(_) | Whose::Nobodys => Tags::default(),
        };
        let mut thing = Thing::new(self.keys[at].clone())
            .tagged(tags)
            .takes(secs([0, 0, 5, 50][rng.usize(..4)]));
        if let Whose::Citing(evidence) = whose {
            thing = thing.derived_from(&self.keys[evidence]);
        }
        for _ in 0..if at == 0 { 0 } else { rng.usize(..3) } {
            // Hard links point backwards, so that only the links that can give way form cycles.
            let (earlier, any) = (rng.usize(..at), rng.usize(..self.keys.len()));
            let (other, anyone) = (&self.keys[earlier], &self.keys[any]);
            let link = rng.usize(..if mix.trouble { 12 } else { 10 });
            self.wants.extend(match link {
                0..5 => Some((at, earlier)),
                5 | 6 | 11 if any != at => Some((at, any)),
                _ => None,
            });
            thing = match link {
                0..5 => thing.uses(other),
                5 if any != at => thing.names(anyone),
                6 => thing.needs(anyone),
                7 if rng.bool() => thing.takes_along(other),
                7 => thing.takes_along_unless_detached(other),
                8 => thing.goes_before(anyone),
                9 if rng.bool() => thing.goes_before(&Key::barrier("all")),
                9 => thing.goes_after(&Key::barrier("all")),
                10 => thing.uses_unseen(other),
                11 if any != at => thing.uses(anyone),
                _ => thing,
            };
        }
        if mix.trouble && rng.usize(..8) == 0 {
            let refusal = |kind| Trouble::Refuses(Error::new(kind, "planted"));
            let troubles = [
                refusal(ErrorKind::Denied),
                refusal(ErrorKind::InUse),
                refusal(ErrorKind::NotFound),
                Trouble::Protected,
                Trouble::Hangs,
                Trouble::Panics,
                Trouble::FailsLater,
                Trouble::Recreated(rng.u32(1..9)),
            ];
            let trouble = rng.choice(troubles).unwrap();
            // A namesake of something derived has no proof, and is rightly left; that has a test of its own.
            if whose == Whose::Owned || !matches!(trouble, Trouble::Recreated(_)) {
                thing = thing.with(trouble);
            }
        }
        self.whose.push(whose);
        self.cloud.create(thing);
    }

    fn is_ours(&self, at: usize) -> bool {
        match self.whose[at] {
            Whose::Citing(evidence) => self.is_ours(evidence),
            whose => whose == Whose::Owned,
        }
    }

    /// The kept, the foreign and the shared, and all that they want.
    fn protected(&self) -> BTreeSet<usize> {
        let is_root = |at: &usize| {
            matches!(
                self.whose[*at],
                Whose::Kept | Whose::Foreign | Whose::Shared
            )
        };
        let mut protected: BTreeSet<usize> = (0..self.keys.len()).filter(is_root).collect();
        while let Some(&(_, wanted)) = self
            .wants
            .iter()
            .find(|(by, it)| protected.contains(by) && !protected.contains(it))
        {
            protected.insert(wanted);
        }
        protected
    }

    fn may_go(&self, at: usize) -> bool {
        !self.protected().contains(&at)
            && (self.is_ours(at) || (self.remove_blockers && self.keys[at].kind() == "plumbing"))
    }

    async fn destroy(&self, cancel_after: Option<Duration>) -> teardown_core::Report {
        let cancel = CancellationToken::new();
        let builder = run(&self.cloud)
            .limits(self.limits.clone())
            .remove_blockers(self.remove_blockers);
        let destroy = builder.plan().await.unwrap().destroy(cancel.clone());
        let cancelling = async {
            sleep(cancel_after.unwrap_or(secs(1 << 20))).await;
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! { report = destroy => report, () = cancelling => unreachable!() }
    }
}

fn weather(rng: &mut Rng, mix: Mix) -> Weather {
    let mut weather = Weather::default();
    (weather.seed, weather.spread, weather.page_size) = (rng.u64(..), 0.5, rng.usize(3..40));
    weather.delete_limit = rng.bool().then(|| RateLimit::published(rng.u32(1..5), 2.0));
    if mix.faults {
        weather.stale_for = secs(rng.u64(0..2) * 600);
        weather.read_limit = rng.bool().then(|| RateLimit::secret(3, 2.0));
        (weather.faults.throttle, weather.faults.error) = (0.1, 0.1);
        (weather.faults.lost_reply, weather.faults.hang) = (0.05, 0.01);
    }
    weather
}

#[tokio::test(start_paused = true)]
async fn nothing_unowned_or_kept_is_deleted_every_run_ends_and_clean_means_clean() {
    let mut outcomes = BTreeSet::new();
    for seed in seeds() {
        let case = Case::new(
            seed,
            Mix {
                neighbours: seed % 4 > 0,
                trouble: seed % 3 > 0,
                faults: seed % 2 > 0,
            },
        );
        let cancel_after =
            (seed % 5 == 0).then(|| Duration::from_millis(Rng::with_seed(seed).u64(..90_000)));
        let start = Instant::now();
        let report = case.destroy(cancel_after).await;
        assert!(
            start.elapsed() <= case.limits.deadline + secs(3),
            "seed {seed} overran its deadline"
        );
        assert!(
            case.cloud.stats().peak_calls <= case.limits.concurrent_calls,
            "seed {seed} made too many calls at once"
        );
        outcomes.insert(report.outcome);

        let (at_the_end, calls) = (case.cloud.inventory(), case.cloud.stats().calls);
        sleep(secs(3600)).await;
        assert_eq!(
            case.cloud.stats().calls,
            calls,
            "seed {seed} went on after its report"
        );
        let in_the_long_run = case.cloud.inventory();
        for (at, key) in case.keys.iter().enumerate() {
            assert!(
                case.may_go(at) || in_the_long_run.contains(key),
                "seed {seed} deleted {key}: {report}"
            );
            let entry = report.resources.iter().find(|entry| entry.key == *key);
            let kept = entry.is_some_and(|entry| entry.outcome == Fate::Kept);
            if report.outcome.is_clean() {
                assert!(
                    !case.is_ours(at) || kept || !at_the_end.contains(key),
                    "seed {seed} left {key}: {report}"
                );
                assert!(
                    !kept || case.whose.contains(&Whose::Kept),
                    "seed {seed} kept {key} for nothing: {report}"
                );
                let shared = case
                    .cloud
                    .tags(key)
                    .filter(|_| case.whose[at] == Whose::Shared);
                assert!(
                    shared.is_none_or(|tags| tags == [("note", "stays")].into()),
                    "seed {seed}: {key} is not released"
                );
            } else if let Some(entry) = entry.filter(|entry| entry.outcome == Fate::Blocked) {
                assert!(
                    entry.error.is_some() || !entry.blocked_by.is_empty(),
                    "seed {seed} gives {key} no cause: {report}"
                );
            }
        }
        let unlisted = |key: &&Key| report.resources.iter().all(|entry| entry.key != **key);
        let dangling = report
            .resources
            .iter()
            .flat_map(|entry| &entry.blocked_by)
            .map(|it| &it.key)
            .find(unlisted);
        assert_eq!(dangling, None, "seed {seed} has a broken chain: {report}");
    }
    let expected = [
        Outcome::Clean,
        Outcome::TimedOut,
        Outcome::Blocked,
        Outcome::Interrupted,
    ];
    assert!(
        expected.iter().all(|outcome| outcomes.contains(outcome)),
        "the cases reach only {outcomes:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn order_and_published_rate_limits_hold_and_the_plan_predicts_the_outcome() {
    for seed in seeds() {
        let case = Case::new(
            seed,
            Mix {
                neighbours: seed % 2 > 0,
                trouble: false,
                faults: false,
            },
        );
        let predicted = run(&case.cloud)
            .remove_blockers(case.remove_blockers)
            .plan()
            .await
            .unwrap()
            .preview();
        assert_eq!(
            case.cloud.stats().mutations,
            0,
            "seed {seed} changed something while planning"
        );
        let report = case.destroy(None).await;
        let stats = case.cloud.stats();
        assert_eq!(
            (stats.refusals, stats.throttles),
            (0, 0),
            "seed {seed}: {report}"
        );
        assert_eq!(
            report.outcome, predicted.outcome,
            "seed {seed}: {predicted}\n{report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn faults_and_an_interruption_never_keep_a_second_run_from_ending_clean() {
    for seed in seeds() {
        let case = Case::new(
            seed,
            Mix {
                neighbours: false,
                trouble: false,
                faults: true,
            },
        );
        case.destroy(Some(Duration::from_millis(
            Rng::with_seed(seed).u64(..120_000),
        )))
        .await;
        // A new run cannot know that a stale entry with no evidence left was ours.
        sleep(case.stale_for).await;
        let report = case.destroy(None).await;
        // What was already being taken along, with its evidence gone, finishes by itself.
        sleep(secs(3600)).await;
        assert!(report.outcome.is_clean(), "seed {seed}: {report}");
        assert_eq!(
            case.cloud.inventory(),
            BTreeSet::new(),
            "seed {seed}: {report}"
        );
    }
}
