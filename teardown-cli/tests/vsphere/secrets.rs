//! Passwords and TLS.

use std::fs;

use crate::{bed::Bed, support::all_text_below};

/// The end of the password, which no escaping changes.
const SECRET: &str = "vsphere-secret";

#[test]
fn a_saved_plan_reads_the_passwords_again_and_they_are_written_nowhere() {
    let bed = Bed::new();
    let out = bed.path("out");
    fs::create_dir(&out).unwrap();
    let planned = bed
        .on_cluster(&["plan", "-v"])
        .args(["--out"])
        .args([out.join("plan.json")])
        .run();
    let planned = planned.exits(0);
    let destroy = || {
        let command = bed
            .teardown(&["destroy", "--yes", "-v", "--plan"])
            .args([out.join("plan.json")]);
        let command = command.args(["--log-file"]).args([out.join("log")]);
        command.env("XDG_STATE_HOME", &out).with_report().run()
    };

    fs::rename(bed.path("metadata.json"), bed.path("away.json")).unwrap();
    destroy().exits(2).logs("metadata.json");
    fs::rename(bed.path("away.json"), bed.path("metadata.json")).unwrap();
    let run = destroy().exits(0);
    bed.assert_clean();
    let written = format!("{planned}{run}{}{}", run.report, all_text_below(&out));
    assert!(
        written.contains("master-0") && !written.contains(SECRET),
        "{written}"
    );
}

#[test]
fn a_wrong_password_is_tried_once() {
    let bed = Bed::new();
    let text = fs::read_to_string(bed.path("metadata.json")).unwrap();
    fs::write(bed.path("metadata.json"), text.replace(SECRET, "hunter2")).unwrap();
    let run = bed.destroy(&["-v"]).exits(5).says("refused the password");
    assert_eq!(bed.server().total("failed_logins"), 1);
    assert!(!run.to_string().contains("hunter2"), "{run}");
}

#[test]
fn a_self_signed_certificate_needs_its_own_thumbprint() {
    let bed = Bed::with(1, &["--self-signed"], &[]);
    let with = |thumbprint: &str| {
        let command = bed
            .on_cluster(&["plan"])
            .env("TEARDOWN_VSPHERE_THUMBPRINT", thumbprint);
        command.env("SSL_CERT_FILE", "/dev/null").run()
    };
    with("")
        .exits(5)
        .says("is not trusted")
        .says("TEARDOWN_VSPHERE_THUMBPRINT");
    with(&"AB".repeat(20)).exits(5).says("is not trusted");
    with("AB:CD").exits(2).logs("40 or 64 hexadecimal digits");
    assert_eq!(bed.server().total("calls"), 0);
    for digest in ["sha1", "sha256"] {
        with(&fs::read_to_string(bed.path(&format!("tls-0/thumbprint.{digest}"))).unwrap())
            .says("master-0");
    }
}
