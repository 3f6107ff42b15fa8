//! Each module of core imports only from the layers beneath it, and by module path.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::{fs, path::Path};

/// From the bottom up. Modules of one layer do not import each other.
const LAYERS: [&[&str]; 9] = [
    &["util"],
    &["model"],
    &["input", "report"],
    &["ownership"],
    &["graph"],
    &["scheduler"],
    &["provider", "store"],
    &["kit", "run"],
    &["sweep"],
];

/// They are told the time, and touch neither a runtime nor a disk.
const PURE: [&str; 3] = ["ownership", "graph", "scheduler"];
const IMPURE: [&str; 6] = ["async ", ".await", "::now()", ".elapsed()", "fs::", "spawn"];

/// The code of a module and all its files, without comments or unit tests.
fn code_of(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return String::new();
    }
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .map(|entry| code_of(&entry.unwrap().path()))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines()
        .map(|line| line.split("//").next().unwrap().to_owned() + "\n")
        .collect()
}

/// The first name of each path that begins at the crate's root, as in `crate::{model::Key, util}`.
fn imports(code: &str) -> Vec<String> {
    let first_name = |path: &str| {
        path.trim_start()
            .chars()
            .take_while(|c| c.is_alphanumeric() || *c == '_')
            .collect::<String>()
    };
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        names.push(first_name(path));
        let mut depth = 0;
        for (position, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&path[position + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn modules() -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = fs::read_dir(source)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let module = |path: std::path::PathBuf| {
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            code_of(&path),
        )
    };
    paths
        .filter(|path| !path.ends_with("lib.rs"))
        .map(module)
        .collect()
}

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

#[test]
fn modules_import_only_downwards() {
    for (module, code) in modules() {
        let own = layer(&module).unwrap_or_else(|| panic!("{module} is in no layer"));
        for import in imports(&code) {
            assert!(
                import == module || layer(&import).is_some_and(|it| it < own),
                "{module} imports crate::{import}"
            );
        }
        assert!(
            !code.contains("super::super"),
            "{module} hides an import behind super"
        );
    }
}

#[test]
fn ownership_graph_and_scheduler_are_pure() {
    for (module, code) in modules()
        .into_iter()
        .filter(|(module, _)| PURE.contains(&module.as_str()))
    {
        for sign in IMPURE {
            // `Proofs::` is no use of `fs::`.
            let is_inside_a_word = |at: usize| {
                sign.starts_with(char::is_alphabetic) && code[..at].ends_with(char::is_alphabetic)
            };
            let mut found = code.match_indices(sign).map(|(at, _)| at);
            assert!(found.all(is_inside_a_word), "{module} has {sign}");
        }
    }
}

#[test]
fn every_form_of_import_is_seen() {
    let code = "use crate::run::{Plan, Stage};\nuse crate::{\n  Key,\n  model::{Gap, Tags},\n  util,\n};\nfn f() { crate::sweep::g() }";
    assert_eq!(imports(code), ["run", "Key", "model", "util", "sweep"]);
}
