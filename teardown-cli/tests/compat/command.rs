//! Runs each release's frozen checks, and the recorder's, on today's binary.

use std::process::Command;

use crate::{
    releases,
    support::{cache, python, repository},
};

const TEARDOWN: &str = env!("CARGO_BIN_EXE_teardown");

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}\n{complaint}");
}

fn frozen_checks(module: &str) {
    for release in releases() {
        let mut command = python();
        command.current_dir(release.join("command"));
        command.env("TEARDOWN", TEARDOWN);
        succeed(command.args(["-B", "-m", "unittest", module]));
    }
}

fn replay(part: &str) {
    for release in releases() {
        let mut command = python();
        command.env("PYTHONPATH", repository().join("teardown-cli/tests/compat"));
        command.env("TEARDOWN_CACHE", cache());
        command.args(["-B", "-m", "recorder", "check", part, TEARDOWN]);
        succeed(command.arg(release));
    }
}

#[test]
fn a_released_plugin_steps_and_config_still_run() {
    frozen_checks("test_plugin");
}

#[test]
fn released_flags_and_exit_codes_keep_their_meaning() {
    frozen_checks("test_flags");
}

#[test]
fn a_released_saved_plan_runs_and_a_half_done_run_is_finished() {
    frozen_checks("test_written");
}

#[test]
fn every_field_that_a_release_wrote_is_still_written() {
    replay("plugin");
}

#[cfg(all(feature = "aws", feature = "gcp", feature = "k8s"))]
#[test]
fn released_cloud_flags_keys_and_variables_keep_their_meaning() {
    frozen_checks("test_clouds");
}

#[cfg(feature = "aws")]
#[test]
fn released_plans_and_proofs_work_on_aws() {
    replay("aws");
}

#[cfg(feature = "gcp")]
#[test]
fn released_plans_proofs_and_sweeps_work_on_gcp() {
    replay("gcp");
}

#[cfg(feature = "k8s")]
#[test]
fn released_plans_work_on_kubernetes() {
    replay("kubernetes");
}
