//! The `teardown` command, with the platforms that this build's features name.

fn main() -> std::process::ExitCode {
    teardown_cli::App::new().run()
}
