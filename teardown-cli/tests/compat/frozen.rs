//! Nothing under `compat/` is edited, removed, added to or left out of the build.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use crate::{RELEASES, releases, support::repository};

const LIST: &str = "SHA256SUMS";

fn shell(dir: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(dir)
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The lines that the list would have if it were made now.
fn checksums(dir: &Path) -> String {
    let files = format!("find . ! -type d ! -path ./{LIST} ! -path '*/__pycache__/*'");
    shell(dir, &format!("{files} -exec sha256sum {{}} +"))
}

/// The files that differ from the list, are missing, or are not on it.
fn changed_files(dir: &Path) -> BTreeSet<String> {
    let listed = fs::read_to_string(dir.join(LIST)).unwrap();
    let found = checksums(dir);
    let listed: BTreeSet<&str> = listed.lines().collect();
    let found: BTreeSet<&str> = found.lines().collect();
    let path_of = |line: &&str| line.split_once("  ./").unwrap().1.to_owned();
    listed.symmetric_difference(&found).map(path_of).collect()
}

#[test]
fn each_release_is_as_it_was_frozen() {
    for (dir, (name, digest)) in releases().zip(RELEASES) {
        let changed = changed_files(&dir);
        assert!(
            changed.is_empty(),
            "compat/{name} is frozen; restore {changed:?}"
        );
        let found = shell(&dir, &format!("sha256sum {LIST}"));
        assert_eq!(found, format!("{digest}  {LIST}\n"), "restore the list");
    }
}

#[test]
fn an_edit_a_removal_and_an_addition_are_each_noticed() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    shell(dir, "mkdir inner; touch edited removed inner/same");
    fs::write(dir.join(LIST), checksums(dir)).unwrap();
    assert!(changed_files(dir).is_empty());

    shell(dir, "echo >edited; rm removed; touch inner/.added");
    assert_eq!(
        Vec::from_iter(changed_files(dir)),
        ["edited", "inner/.added", "removed"]
    );
}

#[test]
fn compat_holds_only_the_known_releases() {
    let entries = fs::read_dir(repository().join("compat")).unwrap();
    let found: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(found, releases().collect());
}

#[test]
fn each_frozen_package_is_in_the_workspace() {
    let manifest = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let members = manifest["workspace"]["members"].as_array().unwrap();
    for (name, _) in RELEASES {
        for package in ["library", "providers"] {
            let path = format!("compat/{name}/{package}");
            assert!(
                members.contains(&path.as_str().into()),
                "{path} is no member"
            );
        }
    }
}
