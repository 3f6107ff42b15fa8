//! `completions`.

use std::path::PathBuf;

use clap_complete::Shell;

use crate::{args::Cli, console, failure::Failure, targets::Platforms};

pub(super) fn run(shell: Shell, platforms: &Platforms) -> Result<u8, Failure> {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_name().and_then(|name| name.to_str());
    // Generate into memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::with(platforms)?,
        name.unwrap_or("teardown"),
        &mut script,
    );
    console::print(String::from_utf8_lossy(&script));
    Ok(0)
}
