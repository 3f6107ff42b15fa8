use std::collections::{BTreeSet, HashMap};

use teardown_core::{Key, StartError};

use crate::{Command, command::check_name};

const MOST_STEPS: usize = 1000;

/// One of the [`Steps`](crate::Steps). A test exits 0 for yes and 1 for no; anything else is an error.
#[derive(Clone, Debug)]
#[must_use]
pub struct Task {
    pub(crate) name: String,
    pub(crate) run: Command,
    pub(crate) applies: Option<Command>,
    pub(crate) done: Option<Command>,
    after: Vec<String>,
}

impl Task {
    /// `run` must be safe to repeat. It exits 0 for success, and 75 to be tried again.
    pub fn new(name: impl Into<String>, run: Command) -> Self {
        Self {
            name: name.into(),
            run,
            applies: None,
            done: None,
            after: Vec::new(),
        }
    }

    /// Starts only once that step is done or skipped.
    pub fn after(mut self, step: impl Into<String>) -> Self {
        self.after.push(step.into());
        self
    }

    /// Skips the step unless `test` says yes. Planning runs it, so it must change nothing.
    pub fn applies(self, test: Command) -> Self {
        Self {
            applies: Some(test),
            ..self
        }
    }

    /// Skips the step if `test` says yes. After running the step, the engine waits until `test` says yes. The test must
    /// change nothing.
    pub fn done(self, test: Command) -> Self {
        Self {
            done: Some(test),
            ..self
        }
    }

    pub(crate) fn key(&self) -> Key {
        Key::new("step", "", &self.name)
    }
}

/// Checks the steps, and returns all the direct and indirect predecessors of each, so that the order still holds when a
/// step is skipped.
pub(crate) fn predecessors(tasks: &[Task]) -> Result<Vec<BTreeSet<usize>>, StartError> {
    if !(1..=MOST_STEPS).contains(&tasks.len()) {
        return Err(StartError::Input(format!(
            "there must be 1 to {MOST_STEPS} steps"
        )));
    }
    let refuse =
        |task: &Task, cause: &str| StartError::Input(format!("the step {:?} {cause}", task.name));
    let mut index = HashMap::new();
    for (at, task) in tasks.iter().enumerate() {
        check_name("step", &task.name)?;
        if let Some(fault) = [&task.run]
            .into_iter()
            .chain(&task.applies)
            .chain(&task.done)
            .find_map(Command::fault)
        {
            return Err(refuse(task, &format!("has a command that {fault}")));
        }
        if index.insert(&task.name, at).is_some() {
            return Err(refuse(task, "is given twice"));
        }
    }
    let before = |(at, task): (usize, &Task)| {
        let (mut found, mut unexplored) = (BTreeSet::new(), vec![task]);
        while let Some(later) = unexplored.pop() {
            for name in &later.after {
                let earlier = *index.get(name).ok_or_else(|| {
                    refuse(
                        later,
                        &format!("is set to run after {name:?}, but no step has that name"),
                    )
                })?;
                if earlier == at {
                    return Err(refuse(
                        task,
                        &format!("and {:?} are each set to run after the other", later.name),
                    ));
                }
                unexplored.extend(found.insert(earlier).then_some(&tasks[earlier]));
            }
        }
        Ok(found)
    };
    tasks.iter().enumerate().map(before).collect()
}
