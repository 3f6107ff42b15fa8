//! Changes the cluster while a run waits for a finalizer.

use std::{fs, thread};

use crate::{
    bed::Bed,
    support::{Run, wait_until},
};

pub(crate) const FINALIZER: &str = "teardown.test/hold";

pub(crate) fn wait_until_terminating(bed: &Bed, object: &str) {
    wait_until(object, || {
        !bed.get(object)["metadata"]["deletionTimestamp"].is_null()
    });
}

pub(crate) fn release(bed: &Bed, object: &str) {
    let patch = r#"{"metadata":{"finalizers":null}}"#;
    bed.kubectl(&format!("patch {object} --type merge -p {patch}"));
}

pub(crate) fn destroy_while(bed: &Bed, args: &str, meddle: impl FnOnce()) -> Run {
    beside(|| bed.destroy(args), meddle)
}

/// Meddles after the first listing, for a target whose deletion had begun before the run.
pub(crate) fn destroy_once_listed(bed: &Bed, args: &str, meddle: impl FnOnce()) -> Run {
    once_logged(
        "Deleting ",
        1,
        |log| bed.destroy(&format!("{args} {log}")),
        meddle,
    )
}

/// Meddles once `words` have been logged so many `times`. `run` is given the flag that names the log.
pub(crate) fn once_logged(
    words: &str,
    times: usize,
    run: impl FnOnce(&str) -> Run + Send,
    meddle: impl FnOnce(),
) -> Run {
    let log = tempfile::NamedTempFile::new().unwrap();
    let flag = format!("--log-file {}", log.path().display());
    beside(
        || run(&flag),
        || {
            wait_until(words, || {
                fs::read_to_string(&log).unwrap().matches(words).count() >= times
            });
            meddle();
        },
    )
}

fn beside(run: impl FnOnce() -> Run + Send, meddle: impl FnOnce()) -> Run {
    thread::scope(|scope| {
        let run = scope.spawn(run);
        meddle();
        run.join().unwrap()
    })
}
