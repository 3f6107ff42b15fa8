//! `--manifest`.

use std::{
    fs::{self, File},
    io::Write,
};

use serde_json::{Value, json};

use crate::{bed::Bed, controller::Controller, manifests::*};

fn stream(objects: &[Value]) -> String {
    Vec::from_iter(objects.iter().map(|it| format!("{it:#}\n"))).join("---\n")
}

#[test]
fn custom_resources_go_before_their_operator_and_what_does_not_exist_is_gone_already() {
    let bed = Bed::shared();
    bed.define(databases("bundle.test"));
    let listed = [
        namespace("bundle"),
        databases("bundle.test"),
        deployment("bundle/operator"),
        database("bundle.test", "bundle/db").held_by("teardown.test/operator"),
    ];
    bed.apply(&listed);
    let absent = [
        secret("bundle/never-made"),
        custom("gone.test", "Widget", "bundle/w"),
    ];
    let file = bed.write("bundle.yaml", stream(&[&listed[..], &absent].concat()));
    let needs = ["/apis/apps/v1/namespaces/bundle/deployments/operator"];
    let _operator = Controller::finalizing(
        bed,
        &["/apis/bundle.test/v1/namespaces/bundle/databases"],
        &needs,
    );

    let destroy = || {
        bed.destroy(&format!("--manifest {} --stuck-after 30s", file.display()))
            .exits(0)
    };
    destroy()
        .says("widget.gone.test")
        .says("not found: secret never-made");
    assert_eq!(bed.inventory("bundle"), [""; 0]);
    assert_eq!(destroy().report["outcome"], "nothing_found");
}

#[test]
fn a_listed_namespace_or_crd_is_held_by_what_is_not_listed() {
    let bed = Bed::shared();
    bed.define(databases("unlisted.test"));
    bed.apply(&[
        namespace("unlisted"),
        secret("unlisted/ours"),
        secret("unlisted/theirs"),
        database("unlisted.test", "unlisted/db"),
    ]);
    let destroy = |listed: &[Value]| {
        bed.destroy(&format!(
            "--manifest {}",
            bed.write("unlisted.yaml", stream(listed)).display()
        ))
    };

    destroy(&[namespace("unlisted"), secret("unlisted/ours")])
        .exits(3)
        .says("would take along database.unlisted.test db");
    destroy(&[databases("unlisted.test")])
        .exits(3)
        .says("database.unlisted.test db");
    destroy(&[namespace("default"), secret("unlisted/ours")])
        .exits(0)
        .says("a system namespace");
    assert_eq!(
        bed.names("secrets,databases.unlisted.test -n unlisted"),
        ["secret/theirs", "database.unlisted.test/db"]
    );
}

#[test]
fn files_directories_globs_and_stdin_give_the_plan_that_kubectl_agrees_with() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("forms"),
        secret("forms/a"),
        config_map("forms/b"),
        secret("forms/nested"),
        secret("forms/text"),
    ]);
    let (a, b) = (
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n",
        config_map("forms/b").to_string(),
    );
    let clean = format!("{a}---\n{b}\n");
    let path = |name: &str, text: &str| bed.write(name, text).display().to_string();
    let dir = path("forms/a.yml", a).replace("/a.yml", "");
    for (name, text) in [
        ("b.json", &*b),
        ("empty.yaml", ""),
        ("notes.txt", &secret("forms/text").to_string()),
        ("sub/c.yaml", &secret("forms/nested").to_string()),
    ] {
        path(&format!("forms/{name}"), text);
    }
    let planned = |source: &str| {
        let mut plan = bed.teardown(&format!("plan --in-namespace forms --manifest {source}"));
        plan.command
            .stdin(File::open(bed.write("stdin", &clean)).unwrap());
        plan.run().exits(0).report["resources"].take()
    };

    let expected = planned("-");
    assert_eq!(
        Vec::from_iter(expected.as_array().unwrap().iter().map(|it| &it["id"])),
        ["b", "a"]
    );
    for source in [
        path("bom.yaml", &format!("\u{feff}{clean}")),
        path("crlf.yaml", &clean.replace('\n', "\r\n")),
        path(
            "gaps.yaml",
            &format!("---\n# Nothing.\n---\n\n---\n{clean}---\n"),
        ),
        format!("{dir}/[ab].*"),
        dir,
    ] {
        assert_eq!(
            bed.kubectl(&format!(
                "delete -f {source} -n forms --dry-run=server -o name"
            )),
            "secret/a\nconfigmap/b"
        );
        assert_eq!(planned(&source), expected, "{source}");
    }
}

#[test]
fn a_doubtful_manifest_deletes_nothing() {
    let bed = Bed::shared();
    bed.apply(&[namespace("slip"), secret("slip/s")]);
    let destroy = |more: &str, flags: &str| {
        let file = bed.write("slip.yaml", format!("{}\n---\n{more}", secret("slip/s")));
        bed.destroy(&format!("--manifest {} {flags}", file.display()))
    };

    destroy("kind: [", "")
        .exits(2)
        .logs("slip.yaml: is not YAML");
    destroy("", "--namespace slip")
        .exits(2)
        .logs("use --in-namespace");
    destroy("", "--manifest https://example.test/a.yaml")
        .exits(2)
        .logs("is a URL");
    destroy("", "--manifest missing.yaml")
        .exits(2)
        .logs("missing.yaml: cannot be read");
    destroy("", "--in-namespace other")
        .exits(5)
        .says("which is not in other");
    destroy(&secret("${NAMESPACE}/t").to_string(), "")
        .exits(5)
        .says("not a valid namespace name");
    assert!(bed.has("secret/s -n slip"));
}

#[test]
fn a_saved_plan_has_the_names_and_none_of_the_secrets_and_needs_no_file() {
    let bed = Bed::shared();
    let mut private = secret("piped/s");
    private["stringData"] = json!({ "password": "hunter2" });
    bed.apply(&[namespace("piped"), private.clone()]);
    let saved = bed.write("piped-plan.json", "");
    for source in ["-", "/dev/stdin"] {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        write!(writer, "{private}").unwrap();
        drop(writer);
        let mut plan = bed.teardown(&format!(
            "plan --manifest {source} --out {}",
            saved.display()
        ));
        plan.command.stdin(pipe);
        plan.run().exits(0);
    }

    assert!(!fs::read_to_string(&saved).unwrap().contains("hunter2"));
    bed.destroy(&format!("--plan {}", saved.display())).exits(0);
    assert_eq!(bed.names("secrets -n piped"), [""; 0]);
}

#[test]
fn a_listed_default_may_come_back() {
    let bed = Bed::shared();
    bed.apply(&[namespace("pulls")]);
    crate::support::wait_until("it has its account", || bed.has("sa/default -n pulls"));
    let before = bed.uid("sa/default -n pulls");
    let file = bed.write(
        "pulls.json",
        core("ServiceAccount", "pulls/default").to_string(),
    );

    bed.destroy(&format!("--manifest {}", file.display()))
        .exits(0);
    assert_ne!(bed.get("sa/default -n pulls")["metadata"]["uid"], *before);
}
