//! Where things are.

use std::path::{Path, PathBuf};

/// Where `testbed/install` puts Python and the Kubernetes control plane.
pub fn cache() -> PathBuf {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    variable("TEARDOWN_CACHE")
        .or_else(|| Some(shared()?.join("teardown")))
        .expect("HOME is not set")
}

/// Found at run time, since clones share one build directory.
pub fn repository() -> PathBuf {
    let package =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package)
        .ancestors()
        .find(|dir| dir.join("testbed").is_dir())
        .expect("no test bed")
        .into()
}

pub fn testbed() -> PathBuf {
    repository().join("testbed")
}
