//! `teardown.toml`, good and bad.

use serde_json::json;

use crate::desk::{Desk, STORE, red, thing};

#[test]
fn a_bad_config_is_refused_before_any_call_with_its_cause() {
    let step =
        |name: &str, more: &str| format!("[[step]]\nname = {name:?}\nrun = [\"true\"]\n{more}\n");
    let cases = [
        (
            "tiemout = \"1m\"".into(),
            "line 6 (tiemout = ...): unknown key `tiemout`; the nearest is `timeout`",
        ),
        (
            "[kubernets]".into(),
            "line 6 ([kubernets]): unknown key `kubernets`; the nearest is `kubernetes`",
        ),
        (
            "[limits]\nresource_deadline = \"1m\"".into(),
            "the nearest is `resource-deadline`",
        ),
        (
            "[[keep]]\ntags = \"a=b\"".into(),
            "line 7 (tags = ...): unknown key `tags`; the nearest is `tag`",
        ),
        (
            "[[keep]]\nkind = \"thing\"".into(),
            "[[keep]] number 1 needs either `kind` and `name`",
        ),
        (
            "[aws]\nregoins = []".into(),
            "line 7 (regoins = ...): unknown key `regoins`; the nearest is `regions`",
        ),
        (
            "[aws]\nregions = [\"eu-west-1\"]".into(),
            "line 6 ([aws]): missing key `tags`",
        ),
        (
            "[aws]\nregions = []\ntags.a = \"b\"".into(),
            "`aws.regions` is empty",
        ),
        (
            "[aws]\nregions = \"eu-west-1\"\ntags = [\"a=b\"]".into(),
            "`aws.tags` must be a table of strings",
        ),
        (
            "[kubernetes]\nonly-terminating = \"no\"".into(),
            "must be true or false",
        ),
        ("[kubernetes]".into(), "[kubernetes] has an empty selector"),
        (
            "[kubernetes]\nnamespaces = [\"a\"]\nselector = \" \"".into(),
            "line 8 (selector = ...): `kubernetes.selector` is empty",
        ),
        (
            "[aws]\nregions = [\"eu-west-1\"]\ntags = {}".into(),
            "`aws.tags` is empty, which would match everything",
        ),
        (
            "[gcp]\nproject = \"acme-dev\"\nlabels.env = \"\"".into(),
            "`gcp.labels` has an empty key or value",
        ),
        (
            "[[plugin]]\nname = \"b\"\nrun = [\"true\"]\ntags = {}".into(),
            "would match everything",
        ),
        (
            "[[plugin]]\nname = \"b\"\nrun = [\"true\"]".into(),
            "missing key `tags`",
        ),
        (
            "timeout = 30".into(),
            "line 6 (timeout = ...): expected a time with its unit",
        ),
        (
            "timeout =\u{a0}\"1m\"".into(),
            "the line has U+00A0, which is not a plain space or quote",
        ),
        ("timeout = \"0s\"".into(), "has a timeout of zero"),
        (
            "stage = \"clod\"".into(),
            "unknown stage `clod`; the nearest is `cloud`",
        ),
        (
            "[[step]]\nname = \"a\"\nrun = \"rm -r x\"".into(),
            "each argument as strings in an array",
        ),
        (
            "[[step]]\nname = \"a\"\nrun = []".into(),
            "names no program",
        ),
        (step("../a", ""), "must be 1 to 100 letters"),
        (
            step("a", "") + &step("a", ""),
            "the step \"a\" is given twice",
        ),
        (
            step("drain", "") + &step("b", "after = [\"drian\"]"),
            "unknown step `drian`; the nearest is `drain`",
        ),
        (
            step("a", "after = [\"b\"]") + &step("b", "after = [\"a\"]"),
            "are each set to run after the other",
        ),
        (
            step("a", "after = [\"b\"]") + &step("b", "stage = \"cloud\""),
            "whose stage comes later",
        ),
        (format!("grace = {}", "[".repeat(5000)), "line 6"),
        (
            format!("#{}", " ".repeat(1 << 20)),
            "is larger than the limit",
        ),
    ];
    let whole = [
        (
            format!("version = 2\n{STORE}"),
            "it is version 2, and this teardown reads version 1",
        ),
        (STORE.replacen("name = \"red\"", "", 1), "need a `name`"),
        ("version = 1".into(), "has no target"),
    ];
    let desk = Desk::store(&[red("a")]);
    for (config, cause) in cases
        .map(|(more, cause): (String, _)| (format!("{STORE}{more}"), cause))
        .into_iter()
        .chain(whole)
    {
        desk.write("teardown.toml", config);
        desk.destroy().exits(2).logs(cause);
        assert!(!desk.has("calls"), "a call was made despite {cause:?}");
    }
}

#[test]
fn keep_rules_and_skipped_kinds_of_the_config_add_to_those_of_the_flags() {
    let keeps = "[[keep]]\nkind = \"thing\"\nname = \"db-*\"\n[[keep]]\ntag = \"tier = gold\"";
    let gold = thing("gold", "red", json!({ "tags": { "tier": "gold" } }));
    let desk = Desk::with_config(&format!("skip-kinds = [\"di*\"]\n{STORE}{keeps}"));
    let desk = desk.stocked(&[
        red("db-1"),
        red("web"),
        red("cache"),
        gold,
        thing("d", "red", json!({ "kind": "disk" })),
    ]);
    desk.destroyer("--keep thing/cache").run().exits(0);
    assert_eq!(desk.list("world"), ["cache", "d", "db-1", "gold"]);
}

#[test]
fn limits_of_the_config_apply_unless_a_flag_replaces_them() {
    let desk = Desk::with_config(
        "name = \"a\"\nlimits.resource-deadline = \"1s\"\n[[step]]\nname = \"a\"\nrun = [\"sleep\", \"3\"]",
    );
    desk.destroy().exits(4).says("did not end in 1s");
    desk.destroyer("--resource-deadline 1m").run().exits(0);
}

#[test]
fn a_config_opens_as_people_really_save_it() {
    let (desk, marked) = (
        Desk::store(&[red("a")]),
        format!("\u{feff}{}", STORE.replace('\n', "\r\n")),
    );
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [
        marked.clone().into_bytes(),
        utf16,
        STORE.replace('\n', "\r").into_bytes(),
    ] {
        desk.write("teardown.toml", content);
        desk.plan("").exits(0).says("1 resource to delete");
    }
}
