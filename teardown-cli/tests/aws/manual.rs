//! The manual's commands for AWS do what it says.

use std::fs;

use crate::{
    account::{Account, ID},
    support::repository,
};

/// The lines of a page's shell blocks that start the binary, with a space for each quote.
fn commands(page: &str) -> Vec<String> {
    let page = fs::read_to_string(repository().join(page)).unwrap();
    let lines = page
        .split("```sh\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().lines());
    let commands =
        lines.filter_map(|line| line.strip_prefix("teardown ")?.split(['#', '|']).next());
    commands
        .filter(|line| line.contains("--dir") || line.contains("--aws-region"))
        .map(|it| it.replace('\'', " "))
        .collect()
}

#[test]
fn every_command_for_aws_succeeds_and_each_destroy_leaves_nothing() {
    let pages = [
        "README.md",
        "docs/aws.md",
        "docs/aws-environments.md",
        "docs/migrating.md",
        "docs/operating.md",
        "docs/sweep.md",
    ];
    let mut all: Vec<String> = pages
        .into_iter()
        .flat_map(commands)
        .map(|line| line.trim().into())
        .collect();
    all.sort();
    all.dedup();
    assert!(all.len() >= 8, "{all:?}");
    let account = Account::with_cluster();
    let dir = account.dir(ID);
    for command in all {
        let words = command.split_whitespace().map(|word| {
            if word.ends_with("install") {
                &dir
            } else {
                word
            }
        });
        account
            .teardown(&words.collect::<Vec<_>>())
            .on_terminal("yes\n")
            .run()
            .exits(0);
        if command.starts_with("destroy") {
            account.assert_at_baseline();
            account.install(ID, &[]);
        }
    }
}
