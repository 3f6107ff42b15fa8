use std::time::Duration;

use tokio::time::Instant;

use super::{Answer, Carry, Finished, Job, Operation, Results, Scheduler, State, Work};
use crate::{
    graph,
    model::{Error, ErrorKind, Kind, Observation, Resource, Result, Step},
    ownership::testing::*,
    util::Seeds,
};

/// A scheduler, and a clock that only the test moves.
struct Bench<'a> {
    scheduler: Scheduler<'a>,
    now: Instant,
}

impl Bench<'_> {
    /// The one job that can start now, which must be this.
    #[track_caller]
    fn expect(&mut self, operation: Operation, ids: &[&str]) -> Job {
        let mut jobs = self.scheduler.poll_jobs(self.now);
        assert_eq!(jobs.len(), 1, "{jobs:?}");
        let job = jobs.remove(0);
        assert_eq!(
            (
                &job.operation,
                &*job.items.iter().map(|it| it.key.id()).collect::<Vec<_>>()
            ),
            (&operation, ids)
        );
        job
    }

    fn finish(&mut self, job: Job, answers: Result<Vec<Result<Answer>>>) {
        let finished = Finished {
            job,
            answers,
            retries: 0,
            throttled: Duration::ZERO,
            last_retried: None,
            was_withdrawn: false,
            has_reached_the_service: true,
        };
        self.scheduler.handle(finished, self.now);
    }

    #[track_caller]
    fn answer(&mut self, operation: Operation, id: &str, answer: Answer) {
        let job = self.expect(operation, &[id]);
        self.finish(job, Ok(vec![Ok(answer)]));
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
    }

    fn is_over(&mut self) -> bool {
        self.scheduler.poll_jobs(self.now).is_empty() && self.scheduler.poll_timeout().is_none()
    }
}

fn pass(
    setting: &mut Setting,
    carry: &mut Carry,
    listing: Vec<Resource>,
    play: impl FnOnce(&mut Bench<'_>),
) -> Results {
    let decision = setting.decide(listing);
    let graph = graph::order(&decision, &setting.kinds, &Default::default());
    let now = Instant::now();
    let work = Work {
        decision: &decision,
        graph: &graph,
        listed: now,
        kinds: &setting.kinds,
        rules: &setting.rules,
        remedies: &[],
        seeds: &Seeds::new(1),
    };
    let mut bench = Bench {
        scheduler: Scheduler::new(work, carry),
        now,
    };
    play(&mut bench);
    bench.scheduler.into_results(bench.now)
}

fn present(resource: Resource) -> Answer {
    Answer::Observed(Observation::Present(resource.into()))
}

#[test]
fn the_example_of_the_module() {
    let results = pass(
        &mut Setting::default(),
        &mut Carry::default(),
        vec![ours("vm").uses(key("disk")), ours("disk")],
        |bench| {
            bench.answer(
                Operation::Delete,
                "vm",
                Answer::Stepped(Step::Accepted(None)),
            );
            bench.wait(40);
            bench.answer(
                Operation::Observe,
                "vm",
                Answer::Observed(Observation::Gone),
            );
            bench.answer(Operation::Observe, "disk", present(kept("disk")));
            assert!(bench.is_over());
        },
    );
    assert_eq!(
        [results.nodes[0].state, results.nodes[1].state],
        [State::Done, State::Deferred]
    );
    assert_eq!(results.contradictions[0].key, key("disk"));
}

#[test]
fn a_change_must_be_sent_before_its_oldest_fact_is_thirty_seconds_old() {
    pass(
        &mut Setting::default(),
        &mut Carry::default(),
        vec![derived("snapshot", "image"), ours("image")],
        |bench| {
            bench.wait(60);
            let first_reading = bench.now;
            bench.answer(
                Operation::Observe,
                "snapshot",
                present(derived("snapshot", "image")),
            );
            bench.wait(10);
            bench.answer(Operation::Observe, "image", present(ours("image")));
            let job = bench.expect(Operation::Delete, &["snapshot"]);
            assert_eq!(
                job.valid_until,
                Some(first_reading + Duration::from_secs(30))
            );
        },
    );
}

#[test]
fn the_next_pass_polls_an_accepted_delete_with_its_token() {
    let mut setting = Setting::default();
    let accepted = |setting: &mut Setting| {
        let mut carry = Carry::default();
        pass(
            setting,
            &mut carry,
            vec![ours("vm").version("1")],
            |bench| {
                bench.answer(
                    Operation::Delete,
                    "vm",
                    Answer::Stepped(Step::Accepted(Some("op-7".into()))),
                );
            },
        );
        carry
    };
    for (version, operation, token) in [
        ("1", Operation::Observe, Some("op-7")),
        ("2", Operation::Delete, None),
    ] {
        let mut carry = accepted(&mut setting);
        pass(
            &mut setting,
            &mut carry,
            vec![ours("vm").version(version)],
            |bench| {
                bench.wait(20);
                assert_eq!(bench.expect(operation, &["vm"]).items[0].token(), token);
            },
        );
    }
}

#[test]
fn a_poll_that_is_queued_when_the_pass_ends_gets_no_time_back() {
    let mut setting = Setting::default();
    setting
        .kinds
        .learn("thing", || Ok(Kind::default().with_concurrency(1)));
    let deadline = setting.rules.options().limits.resource_deadline.as_secs();
    let mut carry = Carry::default();
    let listing = vec![ours("a"), ours("b")];
    pass(&mut setting, &mut carry, listing, |bench| {
        for id in ["a", "b"] {
            bench.answer(Operation::Delete, id, Answer::Stepped(Step::Accepted(None)));
        }
        bench.wait(1);
        // This poll keeps the only slot, so the poll of `b` stays in the queue.
        bench.expect(Operation::Observe, &["a"]);
        bench.wait(deadline);
    });
    let results = pass(&mut setting, &mut carry, vec![ours("b")], |bench| {
        bench.wait(deadline + 2);
        let still_going = Answer::Observed(Observation::Deleting(None));
        bench.answer(Operation::Observe, "b", still_going);
    });
    assert_eq!(results.nodes[0].state, State::TimedOut);
}

#[test]
fn a_batch_that_fails_as_a_whole_is_halved_at_no_cost_in_attempts() {
    let mut setting = Setting::default();
    setting.kinds.learn("thing", || {
        Ok(Kind {
            delete_batch: 4,
            concurrency: 1,
            ..Kind::default()
        })
    });
    let results = pass(
        &mut setting,
        &mut Carry::default(),
        ["a", "b", "c", "d"].map(ours).into(),
        |bench| {
            for batch in [&["a", "b", "c", "d"][..], &["a", "b"], &["a"]] {
                let job = bench.expect(Operation::Delete, batch);
                bench.finish(job, Err(Error::new(ErrorKind::Denied, "not a")));
            }
            bench.answer(Operation::Delete, "b", Answer::Stepped(Step::Gone));
            bench.expect(Operation::Delete, &["c", "d"]);
        },
    );
    assert_eq!(results.nodes[0].state, State::Failed);
    assert!(results.nodes.iter().all(|it| it.attempts == 1));
}
