use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File, TryLockError},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use teardown_core::{
    Context, Error, ErrorKind, Gap, Identity, Item, Observation, Owner, Provider, Resource, Result,
    Sink, StartError, Step, async_trait, brief,
};
use tokio::time::Instant;

use crate::{
    Command, Runner, Task,
    command::check_name,
    runner::{Input, call},
    task::predecessors,
};

/// Presents plain commands as resources of the kind `step`. A step counts as existing while it applies and its work is
/// not done.
///
/// Once any step has started, a skipped or finished step is not tested again, since a later step may remove what the
/// tests look at.
#[derive(Debug)]
pub struct Steps {
    name: String,
    owner: String,
    tasks: Vec<Task>,
    predecessors: Vec<BTreeSet<usize>>,
    runner: Runner,
    locks: Option<PathBuf>,
    history: Mutex<History>,
}

#[derive(Debug)]
struct History {
    begun: bool,
    states: Vec<State>,
    tails: Vec<String>,
    /// The steps that have failed. A run that waits for its blockers runs such a step's `done` test, and does not start
    /// the step again.
    failures: HashMap<usize, Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Untested,
    Skipped,
    Due,
    /// The step started at this time and exited 0, but its `done` test has not passed yet.
    Ran(Instant),
    Done,
}

impl Steps {
    /// The steps that tear down `owner`. There may be up to 1,000.
    pub fn new(
        owner: impl Into<String>,
        tasks: Vec<Task>,
        runner: Runner,
    ) -> Result<Self, StartError> {
        let (owner, predecessors) = (owner.into(), predecessors(&tasks)?);
        check_name("name", &owner)?;
        let (states, tails) = (
            vec![State::Untested; tasks.len()],
            vec![String::new(); tasks.len()],
        );
        let history = Mutex::new(History {
            begun: false,
            states,
            tails,
            failures: HashMap::new(),
        });
        Ok(Self {
            name: "steps".into(),
            owner,
            tasks,
            predecessors,
            runner,
            locks: None,
            history,
        })
    }

    /// Replaces the provider's default name, `steps`. Use it when a run has several such providers.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Keeps a lock file for each step in `dir`, so that no step starts while a copy from another run lives.
    #[must_use]
    pub fn locks_in(self, dir: impl Into<PathBuf>) -> Self {
        Self {
            locks: Some(dir.into()),
            ..self
        }
    }

    /// The owner to give the engine along with this provider.
    pub fn owner(&self) -> Owner {
        self.tasks
            .iter()
            .map(Task::key)
            .fold(Owner::new(&self.owner), Owner::resource)
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn position(&self, item: &Item) -> Result<usize> {
        let at = self
            .tasks
            .iter()
            .position(|task| task.name == item.key.id());
        at.ok_or_else(|| Error::new(ErrorKind::Invalid, "there is no such step"))
    }

    fn resource(&self, at: usize) -> Resource {
        let earlier = self.predecessors[at]
            .iter()
            .map(|&earlier| self.tasks[earlier].key());
        let mut resource = earlier.fold(Resource::new(self.tasks[at].key()), Resource::goes_after);
        resource.obstacle = self.history().failures.get(&at).cloned();
        resource
    }

    fn note_failure(&self, at: usize, error: &Error) {
        if self.tasks[at].done.is_some()
            && !matches!(error.kind(), ErrorKind::Transient | ErrorKind::Cancelled)
        {
            self.history().failures.insert(at, error.clone());
        }
    }

    fn time_for(&self, cx: &Context, at: usize) -> Duration {
        self.tasks[at]
            .run
            .timeout
            .unwrap_or(cx.limits().resource_deadline)
    }

    async fn ask(&self, cx: &Context, name: &'static str, test: &Command) -> Result<bool> {
        let limit = test.timeout.unwrap_or(cx.limits().call_timeout);
        let ask = || async {
            let ran = self.runner.run(test, limit, Input::Empty(None)).await?;
            ran.code()
                .filter(|code| matches!(code, 0 | 1))
                .map(|code| code == 0)
                .ok_or_else(|| ran.failure())
        };
        cx.call(call(name, test, limit), ask).await
    }

    /// Brings a step's state up to date by its tests.
    async fn test(&self, cx: &Context, at: usize) -> Result<State> {
        let task = &self.tasks[at];
        let known = Some(self.history())
            .filter(|it| it.begun)
            .map_or(State::Untested, |it| it.states[at]);
        // Run `done` first, since finished work may leave nothing for `applies` to look at.
        let state = match (known, &task.done, &task.applies) {
            (State::Skipped | State::Done, ..) => known,
            (_, Some(done), _) if self.ask(cx, "done", done).await? => State::Done,
            (State::Untested, _, Some(applies)) if !self.ask(cx, "applies", applies).await? => {
                State::Skipped
            }
            (State::Untested, ..) => State::Due,
            _ => known,
        };
        self.history().states[at] = state;
        Ok(state)
    }

    /// `None` where no lock can be kept, which must not prevent the run.
    fn lock(&self, task: &Task) -> Result<Option<File>> {
        let Some(dir) = &self.locks else {
            return Ok(None);
        };
        let path = dir.join(format!("{}+{}.lock", self.owner, task.name));
        // Read-only, since the command gets it as its empty input.
        let opened = fs::create_dir_all(dir)
            .and_then(|()| File::create(&path))
            .and_then(|_| File::open(&path));
        let Ok(file) = opened else { return Ok(None) };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::new(
                ErrorKind::InUse,
                "an earlier copy is still running",
            )
            .with_hint(format!(
                "Wait for it, or end the processes that have {} open.",
                path.display()
            ))),
            locked => Ok(locked.is_ok().then_some(file)),
        }
    }
}

#[async_trait]
impl Provider for Steps {
    fn name(&self) -> &str {
        &self.name
    }

    async fn identify(&self, _: &Context) -> Result<Identity> {
        let mut identity = Identity::default();
        identity.description = format!("the {} of {}", self.name, self.owner);
        Ok(identity)
    }

    fn kinds(&self) -> Vec<String> {
        self.tasks
            .iter()
            .take(1)
            .map(|task| task.key().kind().into())
            .collect()
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        for (at, task) in self.tasks.iter().enumerate() {
            match self.test(cx, at).await {
                Ok(State::Skipped) => {
                    sink.note(format!("step {} is skipped: it does not apply", task.name))
                }
                Ok(State::Done) => match &*self.history().tails[at] {
                    "" => {}
                    tail => sink.note(format!("step {} printed: {tail}", task.name)),
                },
                Ok(_) => sink.found(self.resource(at)),
                Err(error) => {
                    let mut unknown = self.resource(at);
                    unknown.obstacle = Some(error.clone());
                    sink.found(unknown);
                    sink.gap(
                        Gap::new(format!("step {}", task.name), error).holding_only::<String>([]),
                    );
                }
            }
        }
        Ok(())
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        let at = self.position(item)?;
        let (task, limit) = (&self.tasks[at], self.time_for(cx, at));
        self.history().begun = true;
        let lock = self.lock(task)?;
        // An earlier step, or the copy that held the lock, may have done the work.
        if self.test(cx, at).await? == State::Done {
            return Ok(Step::Gone);
        }
        let started = Instant::now();
        let run = || async {
            let lock = lock.as_ref().map(File::try_clone).transpose()?;
            self.runner
                .run(&task.run, limit, Input::Empty(lock))
                .await?
                .succeeded()
        };
        let ran = cx
            .call(call("run", &task.run, limit), run)
            .await
            .inspect_err(|error| self.note_failure(at, error))?;
        let (state, step) = match task.done {
            Some(_) => (State::Ran(started), Step::Accepted(None)),
            None => (State::Done, Step::Gone),
        };
        let mut history = self.history();
        (history.states[at], history.tails[at]) = (state, ran.tail);
        Ok(step)
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let at = self.position(item)?;
        let limit = self.time_for(cx, at);
        Ok(match self.test(cx, at).await? {
            State::Skipped | State::Done => Observation::Gone,
            State::Ran(started) if started.elapsed() < limit => Observation::Deleting(Some(
                "the step has run, but its `done` command does not yet say that it is done".into(),
            )),
            State::Ran(_) => {
                let mut history = self.history();
                history.states[at] = State::Due;
                let (limit, tail) = (brief(limit), &history.tails[at]);
                let cause =
                    format!("it exited 0, but is not done after {limit}; its last output: {tail}");
                let error = Error::new(ErrorKind::TimedOut, cause);
                history.failures.insert(at, error.clone());
                Observation::Failed(error)
            }
            State::Untested | State::Due => Some(self.resource(at)).into(),
        })
    }
}
