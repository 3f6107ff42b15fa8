//! The plain values that providers and callers make.

use std::{borrow::Cow, collections::BTreeMap, fs, io};

use serde::Serialize;
use serde_json::{Value, json};
use teardown_core::{
    Action, Error, ErrorKind, Fate, Identity, Keep, Key, Kind, Level, Limits, Mark, Observation,
    Outcome, Owner, Relation, Remedy, Resource, RunState, Selector, StartError, Tags, Timestamp,
    Verdict, brief, input, printable,
};

use crate::{key, seconds};

#[test]
fn keys_and_tags() {
    let vpc = Key::new("ec2:vpc", "eu-west-1", "vpc-1");
    assert_eq!(
        [vpc.kind(), vpc.scope(), vpc.id()],
        ["ec2:vpc", "eu-west-1", "vpc-1"]
    );
    assert_ne!(Key::new("a", "b", "c"), Key::new("ab", "", "c"));
    assert_ne!(Key::barrier("compute"), Key::barrier("storage"));
    assert!(vpc.to_string().contains("vpc-1"));

    let tags = Tags::from([("team", "red"), ("env", "ci")]);
    assert_eq!((tags.get("team"), tags.get("job")), (Some("red"), None));
    assert!(tags.iter().eq([("env", "ci"), ("team", "red")]));
    assert!(!tags.is_empty() && Tags::default().is_empty());
    assert_eq!(tags.iter().collect::<Tags>(), tags);
    assert_eq!(
        Tags::from(BTreeMap::<String, String>::from(tags.clone())),
        tags
    );
}

#[test]
fn errors() {
    let error = Error::new(ErrorKind::Transient, "it is locked")
        .with_kind(ErrorKind::Protected)
        .with_code("Locked")
        .with_operation("DeleteQueue")
        .with_request_id("r-1")
        .with_hint("Unlock it.")
        .with_remedy("queues.unlock");
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Protected, "it is locked")
    );
    assert_eq!(
        (error.code(), error.operation()),
        (Some("Locked"), Some("DeleteQueue"))
    );
    assert_eq!(
        (error.request_id(), error.hint()),
        (Some("r-1"), Some("Unlock it."))
    );
    let remedies: &[String] = error.remedies();
    assert_eq!(remedies, ["queues.unlock"]);
    assert!(error.to_string().contains("it is locked"));

    let stored = json!({
        "kind": "protected", "message": "it is locked", "code": "Locked", "operation": "DeleteQueue",
        "request_id": "r-1", "hint": "Unlock it.", "remedies": ["queues.unlock"],
    });
    assert_eq!(serde_json::from_value::<Error>(stored).unwrap(), error);

    let kind_of = |kind: io::ErrorKind| Error::from(io::Error::from(kind)).kind();
    assert_eq!(kind_of(io::ErrorKind::NotFound), ErrorKind::NotFound);
    assert_eq!(kind_of(io::ErrorKind::DirectoryNotEmpty), ErrorKind::InUse);
    assert_eq!(kind_of(io::ErrorKind::PermissionDenied), ErrorKind::Denied);
}

/// Journals hold resources in this form.
#[test]
fn a_stored_resource_keeps_its_meaning() {
    let mut resource = Resource::new(Key::new("thing", "east", "all"))
        .named("All")
        .tagged([("team", "red")])
        .with_data(json!({ "shard": 3 }))
        .uses(key("a"))
        .detachable()
        .used_by(key("b"))
        .needs(key("c"))
        .needed_by(key("d"))
        .takes_along(key("e"))
        .goes_with(key("f"))
        .goes_before(key("g"))
        .goes_after(Key::barrier("h"))
        .derived_from([key("i")], "lasting")
        .derived_while([key("j")], "passing")
        .entry_in_shared(key("k"), "entry")
        .named_after("red", "-all")
        .named_as(key("l"))
        .part_of_named(key("m"), "part")
        .resembles_ours("similar")
        .kept_because("backup")
        .foreign_because("theirs")
        .made_by_remedy();
    resource.account = Some("other".to_owned());
    resource.incarnation = Some("7".to_owned());
    resource.created = Some(Timestamp::UNIX_EPOCH);
    resource.draining = true;
    resource.obstacle = Some(Error::new(ErrorKind::Stuck, "no"));

    let thing = |id: &str| json!({ "kind": "thing", "scope": "", "id": id });
    let link =
        |link: &str, id: &str| json!({ "link": link, "kind": "thing", "scope": "", "id": id });
    let links = json!([
        { "link": "uses", "kind": "thing", "scope": "", "id": "a", "detachable": true },
        link("used_by", "b"), link("needs", "c"), link("needed_by", "d"),
        link("takes_along", "e"), link("goes_with", "f"), link("goes_before", "g"),
        { "link": "goes_after", "kind": "barrier", "scope": "teardown", "id": "h" },
    ]);
    let claims = json!([
        { "claim": "derived_from", "evidence": [thing("i")], "reason": "lasting" },
        { "claim": "derived_from", "evidence": [thing("j")], "reason": "passing", "fleeting": true },
        { "claim": "entry_in_shared", "container": thing("k"), "reason": "entry" },
        { "claim": "named_after", "owner": "red", "suffix": "-all" },
        { "claim": "named_as", "target": thing("l") },
        { "claim": "part_of_named", "target": thing("m"), "reason": "part" },
        { "claim": "resembles", "reason": "similar" },
        { "claim": "kept", "reason": "backup" },
        { "claim": "foreign", "reason": "theirs" },
        { "claim": "made_by_remedy" },
    ]);
    let stored = json!({
        "kind": "thing", "scope": "east", "id": "all", "name": "All", "account": "other",
        "incarnation": "7", "tags": { "team": "red" }, "created": "1970-01-01T00:00:00Z",
        "draining": true, "obstacle": { "kind": "stuck", "message": "no" }, "data": { "shard": 3 },
        "links": links, "claims": claims,
    });
    assert_eq!(
        serde_json::from_value::<Resource>(stored).unwrap(),
        resource
    );

    let data: &Value = &resource.data;
    assert_eq!(data["shard"], 3);
    assert_eq!(resource.name, Some("All".to_owned()));
    assert_eq!(resource.tags, Tags::from([("team", "red")]));
    assert!(resource.used().eq([&key("a")]));
}

#[test]
fn a_lookup_converts_into_an_observation() {
    let mut resource = Resource::new(key("a"));
    assert_eq!(Observation::from(None::<Resource>), Observation::Gone);
    assert_eq!(
        Observation::from(Some(resource.clone())),
        Observation::Present(Box::new(resource.clone()))
    );
    resource.draining = true;
    assert_eq!(
        Observation::from(Some(resource)),
        Observation::Deleting(None)
    );
}

#[test]
fn owners_selectors_and_marks() {
    let red = Owner::new("red")
        .tags([("team", "red")])
        .tags([("env", "ci")])
        .resource(key("a"));
    let terms: &[Tags] = red.terms();
    let named: &[Key] = red.resources();
    assert_eq!(
        terms,
        [Tags::from([("team", "red")]), Tags::from([("env", "ci")])]
    );
    assert_eq!(named, [key("a")]);

    let both = Selector::new([red.clone(), Owner::new(String::from("blue"))]);
    assert!(both.owners().map(Owner::id).eq(["red", "blue"]));
    assert_eq!(Selector::from(red.clone()), Selector::new([red]));

    assert_eq!(
        Mark::key_prefix("cluster/").owner("cluster/red", "owned"),
        Some("red")
    );
    assert_eq!(Mark::value_of("team").owner("team", "red"), Some("red"));
    assert_eq!(Mark::value_of("team").owner("env", "red"), None);
}

#[test]
fn keep_rules_parse() {
    for rule in ["secret/db-*", "tier=gold"] {
        assert_eq!(rule.parse::<Keep>().unwrap().to_string(), rule);
    }
    let Err(StartError::Input(cause)) = "secret".parse::<Keep>() else {
        panic!("it is no rule")
    };
    assert!(StartError::Input(cause).to_string().contains("secret"));
}

#[test]
fn defaults() {
    let limits = Limits::default();
    assert_eq!(
        (limits.deadline, limits.resource_deadline),
        (seconds(3600), seconds(1200))
    );
    assert_eq!(
        (limits.call_timeout, limits.warn_after),
        (seconds(30), seconds(60))
    );
    assert_eq!(limits.stuck_after, seconds(300));

    let kind = Kind::default();
    assert_eq!((kind.plumbing, kind.foundation), (false, false));
    assert_eq!((kind.delete_batch, kind.observe_batch), (1_usize, 1_usize));

    assert_eq!(Identity::default().account, None::<String>);
    let identity = Identity::new("123", "account 123");
    assert_eq!(identity.account, Some("123".to_owned()));
    assert_eq!(identity.description, "account 123".to_owned());
    assert_eq!(identity.caller, Vec::<Key>::new());

    let remedy = Remedy::new("queues.unlock", "It was locked on purpose.");
    assert_eq!(remedy.name, "queues.unlock".to_owned());
    assert_eq!(remedy.risk, "It was locked on purpose.".to_owned());
    assert_eq!(remedy.argument, None::<String>);
    assert_eq!(
        remedy.with_argument("NAME").argument.as_deref(),
        Some("NAME")
    );
}

#[test]
fn outcomes_have_an_order_and_exit_codes() {
    let outcomes = [
        Outcome::NothingFound,
        Outcome::Clean,
        Outcome::TimedOut,
        Outcome::Blocked,
        Outcome::Incomplete,
        Outcome::Interrupted,
    ];
    assert!(outcomes.is_sorted());
    assert_eq!(outcomes.map(Outcome::exit_code), [0_u8, 0, 4, 3, 5, 130]);
    assert_eq!(
        outcomes.map(Outcome::is_clean),
        [true, true, false, false, false, false]
    );
    assert_eq!(
        spelt(&outcomes),
        "nothing_found clean timed_out blocked incomplete interrupted"
    );
}

fn spelt<T: Serialize>(values: &[T]) -> String {
    let words: Vec<String> = serde_json::from_value(json!(values)).unwrap();
    words.join(" ")
}

#[test]
fn every_variant_keeps_its_spelling_in_json() {
    let retried = [
        ErrorKind::NotFound,
        ErrorKind::InUse,
        ErrorKind::Throttled,
        ErrorKind::Transient,
    ];
    assert_eq!(spelt(&retried), "not_found in_use throttled transient");
    let refused = [
        ErrorKind::Denied,
        ErrorKind::Protected,
        ErrorKind::Stuck,
        ErrorKind::Unsupported,
        ErrorKind::Invalid,
    ];
    assert_eq!(
        spelt(&refused),
        "denied protected stuck unsupported invalid"
    );
    let ending = [
        ErrorKind::TimedOut,
        ErrorKind::Credentials,
        ErrorKind::Cancelled,
    ];
    assert_eq!(spelt(&ending), "timed_out credentials cancelled");

    let verdicts = [
        Verdict::Kept,
        Verdict::Foreign,
        Verdict::Shared,
        Verdict::Owned,
        Verdict::Derived,
        Verdict::Stray,
    ];
    assert_eq!(spelt(&verdicts), "kept foreign shared owned derived stray");
    let actions = [
        Action::Delete,
        Action::Release,
        Action::Wait,
        Action::Keep,
        Action::Leave,
        Action::Blocked,
    ];
    assert_eq!(spelt(&actions), "delete release wait keep leave blocked");
    let fates = [
        Fate::Deleted,
        Fate::Released,
        Fate::Kept,
        Fate::Left,
        Fate::Blocked,
        Fate::Failed,
        Fate::TimedOut,
        Fate::Unfinished,
        Fate::Lost,
    ];
    assert_eq!(
        spelt(&fates),
        "deleted released kept left blocked failed timed_out unfinished lost"
    );
    let relations = [
        Relation::UsedBy,
        Relation::NeededBy,
        Relation::WouldTakeAlong,
        Relation::GoesWith,
        Relation::WaitsFor,
    ];
    assert_eq!(
        spelt(&relations),
        "used_by needed_by would_take_along goes_with waits_for"
    );
    assert_eq!(
        spelt(&[RunState::Live, RunState::Ended, RunState::Died]),
        "live ended died"
    );

    let levels = [Level::Debug, Level::Info, Level::Warn, Level::Error];
    assert_eq!(spelt(&levels), "debug info warn error");
    assert!(levels.is_sorted());
}

#[test]
fn text_for_people() {
    let plain: Cow<'_, str> = printable("demo-x7k2p");
    assert_eq!(plain, "demo-x7k2p");
    assert!(!printable("a\u{1b}[2J\n").contains(['\u{1b}', '\n']));
    let short: String = brief(seconds(42));
    assert!(short.contains("42"));
}

#[test]
fn files_are_read_as_people_save_them() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    let little = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let big = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<u8>>()
    };
    for text in ["[\"é\"]", "\u{feff}[\"é\"]"] {
        for bytes in [text.as_bytes().to_vec(), little(text), big(text)] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(input::read_text(&path, 100_u64), Ok("[\"é\"]".to_owned()));
            assert_eq!(
                input::read_json::<Vec<String>>(&path, 100_u64).unwrap(),
                ["é"]
            );
        }
    }
    assert!(matches!(
        input::read_text(&path, 3),
        Err(StartError::Input(_))
    ));
    assert!(matches!(
        input::read_json::<u32>(&path, 100),
        Err(StartError::Input(_))
    ));
}
