//! The example in `examples/tkgi`, as it is shipped.

use rustix::process::Signal;

use crate::{
    desk::{Desk, is_running},
    support::{Running, wait_until},
};

fn cluster(kind: &str) -> Desk {
    let desk = Desk::copy_of("examples/tkgi");
    desk.shell(&format!("rm -rf cluster; bin/create {kind}"));
    desk
}

#[test]
fn the_windows_step_runs_only_on_a_windows_cluster() {
    for (kind, steps) in [("linux", 3), ("windows", 4)] {
        let desk = cluster(kind);
        desk.plan("")
            .exits(0)
            .says(&format!("{steps} resources to delete"));
        assert_eq!(desk.read("cluster/deployment/linux-workers"), "3 pods\n");

        let run = desk.destroy().exits(0);
        assert_eq!(
            (run.resources().len(), desk.list("cluster")),
            (steps, vec!["nsx-starts".to_owned()])
        );
        assert_eq!(
            run.stdout.contains("step drain-windows is skipped"),
            kind == "linux",
            "{run}"
        );
        desk.destroy().exits(0).says("Nothing found");
    }
}

#[test]
fn a_hanging_clean_up_started_five_times_runs_once_is_killed_whole_and_ends_in_a_final_status() {
    let desk = cluster("linux");
    desk.write("cluster/nsx-hangs", "");
    let mut starts: Vec<Running> = (0..5).map(|_| desk.destroyer("").start()).collect();
    let processes = desk.wait_for_pids("cluster/nsx-starts");
    wait_until("four give way", || {
        starts
            .iter_mut()
            .map(Running::has_ended)
            .filter(|&ended| ended)
            .count()
            >= 4
    });
    let winner = starts
        .iter_mut()
        .position(|start| !start.has_ended())
        .expect("the others waited for the first");
    let winner = starts.remove(winner);
    for loser in starts {
        let holder = format!(
            "another run holds service-instance-4f2a (steps): process {}, since",
            winner.pid()
        );
        loser.finish().exits(6).logs(&holder);
    }
    let status = || {
        desk.teardown("status --config teardown.toml")
            .run()
            .exits(0)
    };
    status()
        .says("in progress")
        .says("2 done, 1 left")
        .says("step network-cleanup: under way");
    assert!(processes.iter().all(|&pid| is_running(pid)));

    let run = winner
        .finish()
        .exits(4)
        .says("did not end in 20s")
        .says("Waiting for the NSX manager");
    assert_eq!(run.resource("network-cleanup")["outcome"], "timed_out");
    assert_eq!(
        desk.wait_for_pids("cluster/nsx-starts"),
        processes,
        "another copy was started"
    );
    assert!(processes.len() == 2 && !processes.iter().any(|&pid| is_running(pid)));
    status()
        .says("timed_out after")
        .says("step network-cleanup: run: bin/nsx did not end");
    assert_eq!(
        desk.runs()
            .iter()
            .map(|run| &run["state"])
            .collect::<Vec<_>>(),
        ["ended"]
    );

    desk.shell("rm cluster/nsx-hangs");
    assert_eq!(desk.destroy().exits(0).resources().len(), 1);
    status().says("clean after");
}

#[test]
fn a_killed_run_shows_as_died_takes_its_clean_up_along_and_needs_no_repair() {
    let desk = cluster("linux");
    desk.write("cluster/nsx-hangs", "");
    let run = desk.destroyer("").start();
    let processes = desk.wait_for_pids("cluster/nsx-starts");
    wait_until("the journal has the step", || {
        desk.runs()[0]["left"][0]["id"] == "network-cleanup"
    });
    run.signal(Signal::KILL);
    run.finish().exits(-9);
    desk.teardown("status")
        .run()
        .exits(0)
        .says("died after")
        .says("step network-cleanup: unfinished");

    desk.shell("rm cluster/nsx-hangs");
    desk.destroy().exits(0);
    assert!(!processes.iter().any(|&pid| is_running(pid)) && !desk.has("cluster/network"));
}
