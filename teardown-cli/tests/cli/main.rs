//! The command line itself: bad input, the question, the terminal and the demo.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod input;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use support::Teardown;

#[test]
fn the_demo_shows_a_clean_run_and_a_blocked_one_in_plain_lines() {
    let run = Teardown::new(["demo"])
        .run()
        .exits(0)
        .says("Deleted 55 resources in")
        .says("1 is left");
    let run = run.says("└─ used by firewall block-registry, which is not part of demo-x7k2p");
    let run = run
        .says("now holds 2 resources, and refused 0 calls")
        .logs("WARN  network demo-x7k2p-network is blocked");
    assert!(!format!("{run}").contains(['\u{1b}', '\r']));
}

#[test]
fn bash_completes_subcommands_and_flags() {
    let complete = r#"source <("$0" "$@"); COMP_WORDS=(teardown destroy --remo); COMP_CWORD=2
        _teardown teardown --remo destroy; echo "${COMPREPLY[@]}""#;
    let run = Teardown::new(["completions", "bash"])
        .through(&["bash", "-c", complete])
        .run()
        .exits(0);
    assert_eq!(run.stdout, "--remove-blockers\n");
}

#[test]
fn every_example_in_the_help_parses() {
    for command in [
        "help",
        "help plan",
        "help destroy",
        "help explain",
        "help status",
    ] {
        let help = Teardown::new(command.split(' ')).run().exits(0).stdout;
        let examples: Vec<_> = help
            .lines()
            .filter_map(|line| line.strip_prefix("  teardown "))
            .collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            let words = example
                .split(' ')
                .take_while(|word| !["", "|", "&&"].contains(word));
            // An unknown flag is refused before this one is reached.
            Teardown::new(words.chain(["--help"]))
                .run()
                .exits(0)
                .says("Usage:");
        }
    }
}
