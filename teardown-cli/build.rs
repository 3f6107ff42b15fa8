//! Has the linker merge identical functions, of which the cloud SDKs have megabytes.

use std::{
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
};

const MERGE_FUNCTIONS: &str = "-Wl,--icf=all";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if linker_accepts(MERGE_FUNCTIONS) == Some(true) {
        println!("cargo::rustc-link-arg-bins={MERGE_FUNCTIONS}");
    }
}

/// Links an empty program. Cargo does not say which linker is in use, and GNU ld and Apple's lack the flag.
fn linker_accepts(flag: &str) -> Option<bool> {
    let directory = PathBuf::from(env::var_os("OUT_DIR")?);
    let source = directory.join("empty.rs");
    fs::write(&source, "fn main() {}").ok()?;
    let rustflags = env::var("CARGO_ENCODED_RUSTFLAGS").ok()?;
    let linker = env::var("RUSTC_LINKER").map(|path| format!("-Clinker={path}"));
    let status = Command::new(env::var_os("RUSTC")?)
        .arg(source)
        .arg("--out-dir")
        .arg(directory)
        .args(["--target", &env::var("TARGET").ok()?])
        .args(rustflags.split('\x1f').filter(|it| !it.is_empty()))
        .args(linker)
        .arg(format!("-Clink-arg={flag}"))
        .stderr(Stdio::null())
        .status();
    Some(status.ok()?.success())
}
