//! Steps and plugins, from Rust.

use std::{fs, time::Duration};

use teardown_core::{Outcome, Owner, StartError, Teardown};
use teardown_exec::{Command, Plugin, Runner, Steps, Task};

use crate::{destroy, seconds};

#[tokio::test]
async fn steps_run_in_order_unless_skipped_or_done() {
    let dir = tempfile::tempdir().unwrap();
    let shell = |script: &str| Command::new(["sh", "-c", script]).in_dir(dir.path());
    let tasks = vec![
        Task::new("second", shell("echo second >>log")).after("first"),
        Task::new("first", shell("sleep 0.1; echo first >>log")).applies(shell("true")),
        Task::new("skipped", shell("echo skipped >>log")).applies(shell("false")),
        Task::new("done", shell("echo done >>log")).done(shell("true")),
    ];
    let steps = Steps::new("red", tasks, Runner::default())
        .unwrap()
        .named("chores")
        .locks_in(dir.path().join("locks"));
    let owner: Owner = steps.owner();
    let builder = Teardown::builder().provider(steps, owner);
    assert!(builder.owners().eq([("chores", "red")]));

    assert_eq!(destroy(builder).await.outcome, Outcome::Clean);
    assert_eq!(
        fs::read_to_string(dir.path().join("log")).unwrap(),
        "first\nsecond\n"
    );
    assert!(dir.path().join("locks").is_dir());
}

#[tokio::test]
async fn a_step_is_ended_at_its_timeout() {
    let runner = Runner::default();
    let command = Command::new(["sleep", "600"])
        .timeout(Duration::from_millis(100))
        .grace(seconds(1));
    let steps = Steps::new("red", vec![Task::new("hangs", command)], runner.clone()).unwrap();
    let owner = steps.owner();
    assert_eq!(
        destroy(Teardown::builder().provider(steps, owner))
            .await
            .outcome,
        Outcome::TimedOut
    );
    tokio::time::timeout(seconds(60), runner.idle())
        .await
        .unwrap();
}

#[tokio::test]
async fn a_plugin_deletes_what_is_ours() {
    let dir = tempfile::tempdir().unwrap();
    let world = dir.path().join("world");
    fs::create_dir(&world).unwrap();
    fs::write(
        world.join("net.json"),
        include_str!("../../../command/site/world/net.json"),
    )
    .unwrap();
    fs::write(
        world.join("blue.json"),
        include_str!("../../../command/site/world/blue.json"),
    )
    .unwrap();
    let program = include_str!("../../../command/site/plugin.py");
    let command = Command::new(["python3", "-IS", "-c", program]).in_dir(dir.path());

    let plugin = Plugin::new("store", command, Runner::default()).unwrap();
    let report =
        destroy(Teardown::builder().provider(plugin, Owner::new("red").tags([("team", "red")])))
            .await;
    assert_eq!(report.outcome, Outcome::Clean, "{report}");
    assert!(!world.join("net.json").exists() && world.join("blue.json").exists());
}

#[test]
fn bad_commands_are_refused_at_once() {
    let nothing = Command::new(Vec::<String>::new());
    assert!(matches!(
        Plugin::new("store", nothing, Runner::default()),
        Err(StartError::Input(_))
    ));
    let orphan = Task::new("a", Command::new(["true"])).after("no-such-step");
    assert!(matches!(
        Steps::new("red", vec![orphan], Runner::default()),
        Err(StartError::Input(_))
    ));
}
