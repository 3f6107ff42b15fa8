//! The command line itself: bad input, the question, the terminal and the demo.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod input;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use support::Teardown;

#[test]
fn the_demo_shows_a_clean_run_and_a_blocked_one_in_plain_lines() {
    let run = Teardown::new(["demo"]).run().exits(0).says("Deleted 55 resources in").says("1 is left");
    let run = run.says("└─ used by firewall block-registry, which is not part of demo-x7k2p");
    let run =
        run.says("now holds 2 resources, and refused 0 calls").logs("WARN  network demo-x7k2p-network is blocked");
    assert!(!format!("{run}").contains(['\u{1b}', '\r']));
}
