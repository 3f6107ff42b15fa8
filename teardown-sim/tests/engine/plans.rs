//! The plan as a person reads it.

use teardown_core::{Data, Key, Kind, Layout, Preview};
use teardown_sim::{Thing, owned_by};

use crate::{cloud, kept, key, ours, run, theirs, untagged};

const LONG_ID: &str = "projects/a-project-with-a-long-name/regions/northamerica-northeast1/backendServices/a service of ours";

async fn preview(name: &'static str) -> Preview {
    let disk = |id| Thing::new(Key::new("disk", "", id)).tagged(owned_by("us"));
    let cloud = cloud([
        disk("big").described(move |it| it.with_size(3 << 29).named(name)),
        disk("unmeasured"),
        ours("role").described(|it| it.detaches(key("policy"))),
        ours("record").described(|it| it.entry_of(key("zone"))),
        untagged("subnet").tagged([("cluster/us", "shared")]),
        untagged("part").derived_from(&key("role")),
        kept("precious"),
        ours(LONG_ID),
        theirs("squatter")
            .uses(&key(LONG_ID))
            .described(move |it| it.named(name)),
    ]);
    cloud.define_kind("disk", Kind::default().with_data(Data::Storage));
    run(&cloud)
        .keep("a=b".parse().unwrap())
        .plan()
        .await
        .unwrap()
        .preview()
}

#[tokio::test(start_paused = true)]
async fn it_answers_in_the_order_of_an_approval() {
    let text = preview("db").await.to_string();
    let mut rest = text.as_str();
    for part in [
        "In the simulated cloud",
        "Data that will be destroyed:",
        "1.5 GiB, and 1 of unknown size",
        "unmeasured, db (big)",
        "thing policy is detached from thing role",
        "thing zone loses thing record",
        "thing subnet loses our mark",
        "To delete:\n  owned: ",
        "derived: belongs to thing role",
        "Kept:\n  thing precious",
        "Blocked:",
        "Have its owner remove it",
        "to delete, in about",
        "Warnings:",
    ] {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part:?} is missing or out of order:\n{text}"))
            .1;
    }
}

#[tokio::test(start_paused = true)]
async fn at_any_width_only_an_id_alone_is_wider() {
    let preview = preview("a-name-that-goes-on-and-on-and-on-and-on-and-on-and-on-and-on").await;
    for (width, is_verbose) in (20..130).flat_map(|width| [(width, false), (width, true)]) {
        let text = preview.text(Layout::default().width(width).verbose(is_verbose));
        assert!(
            text.contains(LONG_ID)
                && text
                    .lines()
                    .all(|line| line.chars().count() <= width || line == LONG_ID),
            "{width}:\n{text}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn all_that_stays_for_one_cause_is_named() {
    let ids: Vec<String> = (10..28).map(|number| format!("table-{number}")).collect();
    let cloud = cloud(ids.iter().map(|id| ours(id)));
    cloud.define_kind("thing", Kind::default().with_data(Data::Store));
    let text = run(&cloud).plan().await.unwrap().preview().to_string();
    assert!(
        ids.iter().all(|id| text.contains(id)) && text.lines().count() < 14,
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_name_is_only_text() {
    let preview = preview("a\u{1b}[2J\u{2060}\u{feff}|`b`\n<img src=x>").await;
    let (text, markdown) = (preview.to_string(), preview.markdown(Layout::default()));
    assert!(!(text + &markdown).contains(['\u{1b}', '\u{2060}', '\u{feff}']));
    assert!(
        !markdown.contains("<img") && !markdown.contains("`b`") && markdown.contains("&#60;img"),
        "{markdown}"
    );
}
