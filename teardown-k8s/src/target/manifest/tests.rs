use super::*;

const CLEAN: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n---\n\
                     apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: b, namespace: shop}\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Manifest, String> {
    Manifest::from_reader("it", bytes.as_ref()).map_err(|it| it.to_string())
}

#[test]
fn the_ways_to_save_or_spell_a_manifest_give_the_same_objects() {
    let secret = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}"#;
    let deployment = r#"{"metadata": {"name": "b", "namespace": "shop"}}"#;
    let typed = format!(
        r#"{{"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{deployment}]}}"#
    );
    let clean = read(CLEAN).unwrap();
    assert_eq!(clean.objects.len(), 2);
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace("---\n", "---\n\u{feff}"),
        format!("---\n# Nothing.\n---\nnull\n---\n\n--- # Next.\n{CLEAN}---\n...\n"),
        CLEAN.replace(
            "  name: a\n",
            "  name: a\n  namespace:\n  labels: {a: b, a: c, 1: .inf}\n  annotations:\n",
        ),
        CLEAN.replace("  name: a\n", "  name: z\n  name: a\n"),
        CLEAN.replace(
            "metadata:\n  name: a\n",
            "x: &x {name: a}\nmetadata:\n  <<: *x\n",
        ),
        format!("{secret}\n{typed}"),
        format!("{secret}\n---\n{typed}"),
        format!(
            "kind: List\napiVersion: v1\nitems: [{secret}, {typed}, {{kind: List, items: null}}]"
        ),
        clean.to_string(),
    ] {
        assert_eq!(read(&text).as_ref(), Ok(&clean), "{text}");
    }
    let utf_16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(read(utf_16), Ok(clean));
}

#[test]
fn a_bad_manifest_is_refused_whole_with_its_cause_and_is_never_quoted() {
    let level = |at: usize| {
        format!(
            "l{at}: &l{at} [{}]\n",
            vec![format!("*l{}", at - 1); 9].join(", ")
        )
    };
    let bomb = format!(
        "l0: &l0 [hunter2]\n{}",
        String::from_iter((1..12).map(level))
    );
    for (more, cause) in [
        ("data: {password: hunter2\n".into(), "is not YAML"),
        ("hunter2".into(), "at line 10"),
        (
            "kind: Secret\nmetadata: {name: [hunter2]}".into(),
            "is not YAML",
        ),
        (
            "kind: Secret\nmetadata: {name: a}".into(),
            "object 3 has no `apiVersion`",
        ),
        (
            "apiVersion: v1\nkind: Pod\nmetadata: {generateName: a}".into(),
            "has no `metadata.name`",
        ),
        ("kind: Kustomization".into(), "kubectl kustomize"),
        (
            format!("a: {}{}", "[".repeat(200), "]".repeat(200)),
            "100 levels",
        ),
        (bomb, "aliases"),
    ] {
        let refusal = read(format!("{CLEAN}---\n{more}")).unwrap_err();
        assert!(
            refusal.contains(cause) && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
    assert!(
        read("# Nothing.\n")
            .unwrap_err()
            .contains("lists no object")
    );
}

#[test]
fn the_deepest_manifest_that_is_allowed_fits_on_the_stack() {
    let deep = format!(
        "{CLEAN}spec: {}1{}\n",
        "{a: ".repeat(DEEPEST - 1),
        "}".repeat(DEEPEST - 1)
    );
    assert_eq!(read(deep), read(CLEAN));
}

#[test]
fn a_kind_is_found_in_the_group_that_it_moved_to() {
    let manifest =
        read("{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}}").unwrap();
    assert_eq!(manifest.objects[0].kind_name(), "ingress.networking.k8s.io");
}
