//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{args::Cli, console};

pub(super) fn run(shell: Shell) -> u8 {
    // Into memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "teardown", &mut script);
    console::print(String::from_utf8_lossy(&script));
    0
}
