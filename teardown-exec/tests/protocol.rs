//! What a plugin that describes itself is sent, and what its answers become.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;

use serde_json::{Value, json};
use teardown_core::{
    Data, Error, ErrorKind, Gap, Item, Key, Observation, Owner, Resource, Step, kit::Harness,
};
use teardown_exec::{Command, Plugin, Runner};
use tempfile::TempDir;

/// A plugin that notes its request, and gives the answer that is laid out for it.
struct Script(TempDir);

impl Script {
    async fn start(description: Option<Value>) -> (Self, Harness) {
        let script = Self(TempDir::new().unwrap());
        let command =
            Command::new(["sh", "-c", "cat >request; cat answer"]).in_dir(script.0.path());
        let mut plugin = Plugin::new("script", command, Runner::default()).unwrap();
        if let Some(description) = description {
            script.will_answer(description);
            plugin = plugin.described().await.unwrap();
        }
        (
            script,
            Harness::new(plugin, Owner::new("red").tags([("cluster/red", "owned")])).unwrap(),
        )
    }

    fn will_answer(&self, mut answer: Value) {
        answer["protocol"] = 1.into();
        fs::write(self.0.path().join("answer"), answer.to_string()).unwrap();
    }

    fn request(&self) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join("request")).unwrap()).unwrap()
    }
}

fn key(id: &str) -> Key {
    Key::new("thing", "", id)
}

fn link(id: &str) -> Value {
    json!({"kind": "thing", "id": id})
}

fn item(harness: &Harness, id: &str) -> Item {
    harness.item(Resource::new(key(id)).tagged([("cluster/red", "shared"), ("env", "ci")]))
}

fn serving_all() -> Option<Value> {
    let operations = [
        "identify",
        "delete_batch",
        "observe_batch",
        "holders",
        "release",
        "detach",
        "adopt",
        "apply_remedy",
        "refresh_credentials",
    ];
    Some(json!({
        "operations": operations,
        "kinds": {"thing": {"estimate": 30, "data": "store", "delete_batch": 10}},
        "marks": [{"key_prefix": "cluster/"}],
        "remedies": [{"name": "script.unlock", "risk": "It was locked on purpose."}],
        "rates": {"delete": {"burst": 5, "per_second": 1}},
    }))
}

#[tokio::test]
async fn a_resource_can_have_every_link_and_claim() {
    let (script, harness) = Script::start(None).await;
    let reason = "why";
    script.will_answer(json!({
        "resources": [{
            "kind": "thing", "id": "a", "account": "other", "created": "2020-01-01T00:00:00Z", "draining": true,
            "obstacle": {"kind": "protected", "message": "locked", "remedies": ["script.unlock"]},
            "used_by": [link("b")], "needed_by": [link("c")], "takes_along": [{"kind": "thing", "id": "d", "detachable": true}],
            "goes_with": [link("e")], "goes_after": [{"kind": "barrier", "scope": "teardown", "id": "compute"}],
            "claims": [
                {"claim": "derived_from", "evidence": [link("f")], "reason": reason},
                {"claim": "derived_while", "evidence": [link("g")], "reason": reason},
                {"claim": "entry_in_shared", "container": link("h"), "reason": reason},
                {"claim": "named_after", "owner": "red", "suffix": "-a"},
                {"claim": "named_as", "target": link("i")},
                {"claim": "part_of_named", "target": link("j"), "reason": reason},
                {"claim": "resembles_ours", "reason": reason},
                {"claim": "kept_because", "reason": reason},
                {"claim": "kept_by_tool", "reason": reason, "remedy": "script.a"},
                {"claim": "controlled_by", "parent": link("k"), "remedy": "script.b"},
                {"claim": "managed_by", "manager": link("k"), "remedy": "script.b"},
                {"claim": "also_called", "name": "alias"},
                {"claim": "foreign_because", "reason": reason},
                {"claim": "made_by_remedy"},
            ],
        }],
        "gaps": [{"kind": "disk", "error": {"kind": "denied", "message": "no"}, "holding_only": ["vm"], "within": "eu", "even_if_skipped": true}],
    }));
    let expected = Resource::new(key("a"))
        .with_account("other")
        .with_created("2020-01-01T00:00:00Z".parse().unwrap())
        .with_draining(true)
        .with_obstacle(Error::new(ErrorKind::Protected, "locked").with_remedy("script.unlock"))
        .used_by(key("b"))
        .needed_by(key("c"))
        .takes_along(key("d"))
        .detachable()
        .goes_with(key("e"))
        .goes_after(Key::barrier("compute"))
        .derived_from([key("f")], reason)
        .derived_while([key("g")], reason)
        .entry_in_shared(key("h"), reason)
        .named_after("red", "-a")
        .named_as(key("i"))
        .part_of_named(key("j"), reason)
        .resembles_ours(reason)
        .kept_because(reason)
        .kept_by_tool(reason, "script.a")
        .controlled_by(key("k"), "script.b")
        .managed_by(key("k"), "script.b")
        .also_called("alias")
        .foreign_because(reason)
        .made_by_remedy();
    let found = harness.discover().await.unwrap();
    assert_eq!(found.resources, [expected]);
    let gap = Gap::new("disk", Error::new(ErrorKind::Denied, "no"));
    assert_eq!(
        found.gaps,
        [gap.holding_only(["vm"]).within("eu").even_if_skipped()]
    );
}

#[tokio::test]
async fn a_misspelt_claim_and_a_page_that_comes_twice_are_errors() {
    let (script, harness) = Script::start(None).await;
    script.will_answer(json!({"resources": [{"kind": "thing", "id": "a", "claims": [{"claim": "kept", "reason": "why"}]}]}));
    assert_eq!(
        harness.discover().await.unwrap_err().kind(),
        ErrorKind::Invalid
    );
    script.will_answer(json!({"resources": [], "next_page": "2"}));
    assert!(
        harness
            .discover()
            .await
            .unwrap_err()
            .message()
            .contains("came twice")
    );
    assert_eq!(script.request()["page"], "2");
}

#[tokio::test]
async fn a_plugin_that_has_not_described_itself_gets_only_the_first_protocols_requests() {
    let (script, harness) = Script::start(None).await;
    let (provider, cx, a) = (harness.provider(), harness.context(), item(&harness, "a"));
    script.will_answer(json!({"state": "gone"}));
    harness.delete(&a).await.unwrap();
    provider.identify(&cx).await.unwrap();
    provider.adopt(&cx, &a).await.unwrap();
    provider.refresh_credentials().await;
    assert_eq!(
        provider.detach(&cx, &a, &a).await.unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    let resource = json!({"kind": "thing", "scope": "", "id": "a", "incarnation": null, "data": null, "token": null});
    let owners = json!([{"id": "red", "tags": [{"cluster/red": "owned"}]}]);
    assert_eq!(
        script.request(),
        json!({"protocol": 1, "operation": "delete", "owners": owners, "resource": resource})
    );
}

#[tokio::test]
async fn a_description_gives_kinds_remedies_and_an_identity() {
    let (script, harness) = Script::start(serving_all()).await;
    let provider = harness.provider();
    let kind = provider.kind("thing");
    assert_eq!(
        (kind.estimate.as_secs(), kind.data, kind.delete_batch),
        (30, Data::Store, 10)
    );
    assert_eq!(provider.kinds(), ["thing"]);
    assert_eq!(provider.remedies()[0].name, "script.unlock");
    script.will_answer(json!({"account": "one", "caller": [link("me")]}));
    let identity = provider.identify(&harness.context()).await.unwrap();
    assert_eq!(
        (identity.account.as_deref(), identity.caller),
        (Some("one"), vec![key("me")])
    );
    provider.refresh_credentials().await;
    assert_eq!(script.request()["operation"], "refresh_credentials");
}

#[tokio::test]
async fn each_change_says_what_to_change_and_must_be_answered_done() {
    let (script, harness) = Script::start(serving_all()).await;
    let (provider, cx, a) = (harness.provider(), harness.context(), item(&harness, "a"));
    script.will_answer(json!({"state": "done", "detail": "Unlocked."}));
    provider.release(&cx, &a).await.unwrap();
    assert_eq!(script.request()["keys"], json!(["cluster/red"]));
    provider.adopt(&cx, &a).await.unwrap();
    assert_eq!(script.request()["tags"], json!({"cluster/red": "owned"}));
    provider
        .detach(&cx, &a, &item(&harness, "b"))
        .await
        .unwrap();
    assert_eq!(script.request()["other"]["id"], "b");
    assert_eq!(
        provider
            .apply_remedy(&cx, &a, "script.unlock")
            .await
            .unwrap(),
        "Unlocked."
    );
    assert_eq!(script.request()["remedy"], "script.unlock");
    script.will_answer(json!({}));
    assert_eq!(
        provider.detach(&cx, &a, &a).await.unwrap_err().kind(),
        ErrorKind::Invalid
    );
}

#[tokio::test]
async fn a_batch_has_one_answer_for_each_resource() {
    let (script, harness) = Script::start(serving_all()).await;
    let (provider, cx) = (harness.provider(), harness.context());
    let items = [item(&harness, "a"), item(&harness, "b")];
    let denial = Error::new(ErrorKind::Denied, "no");
    script.will_answer(json!({"answers": [{"state": "gone"}, {"error": denial}]}));
    assert_eq!(
        provider.delete_batch(&cx, &items).await.unwrap(),
        [Ok(Step::Gone), Err(denial.clone())]
    );
    assert_eq!(
        provider.observe_batch(&cx, &items).await.unwrap(),
        [Ok(Observation::Gone), Err(denial)]
    );
    assert!(provider.delete_batch(&cx, &items[..1]).await.is_err());
}

#[tokio::test]
async fn an_undeclared_kind_holds_every_delete_even_if_it_is_only_taken_along() {
    let kinds = json!({"kinds": {"thing": {}, "dbs": {"data": "store"}}});
    let (script, harness) = Script::start(Some(kinds)).await;
    let db = json!({"kind": "db", "id": "orders"});
    for resource in [
        db.clone(),
        json!({"kind": "thing", "id": "a", "takes_along": [db]}),
    ] {
        script.will_answer(json!({"resources": [resource]}));
        let gaps = harness.discover().await.unwrap().gaps;
        assert_eq!(gaps.len(), 1);
        assert_eq!(gaps[0], Gap::new("db", gaps[0].error.clone()));
    }
    // `holders` and `observe` can name one too.
    assert_eq!(
        harness.provider().kind("db").data,
        teardown_core::Data::Store
    );
}

#[tokio::test]
async fn a_mark_can_say_who_writes_it() {
    use teardown_core::Mark;
    let marks = json!([{"key_prefix": "a/", "written_by": "creator"}, {"value_of": "b", "written_by": "controller"}]);
    let (_script, harness) = Script::start(Some(json!({ "marks": marks }))).await;
    let expected = [
        Mark::key_prefix("a/").of_creator(),
        Mark::value_of("b").of_controller(),
    ];
    assert_eq!(harness.provider().marks(), expected);
}
