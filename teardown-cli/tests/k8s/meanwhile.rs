//! What others do to the target while a run waits for a finalizer.

use std::{sync::Once, thread};

use serde_json::json;

use crate::{
    bed::{Bed, config_at},
    manifests::*,
    meddling::*,
    proxy::{Proxy, Treatment},
    support::wait_until,
};

#[test]
fn a_definition_that_stops_serving_is_not_taken_for_empty() {
    let bed = Bed::start();
    bed.define(databases("flip.test"));
    bed.apply(&[
        namespace("flip"),
        config_map("flip/slow").held_by(FINALIZER),
    ]);
    let args = "--resource crd/databases.flip.test --resource configmap/slow --in-namespace flip";
    let run = destroy_while(&bed, args, || {
        wait_until_terminating(&bed, "configmap/slow -n flip");
        let kept = custom("flip.test", "Database", "flip/db").labelled("teardown-keep", "true");
        bed.apply(&[kept]);
        let patch = r#"[{"op":"replace","path":"/spec/versions/0/served","value":false}]"#;
        bed.kubectl(&format!(
            "patch crd/databases.flip.test --type json -p {patch}"
        ));
        wait_until("the version to go", || {
            let discovery = bed.kubectl("get --raw /apis");
            !discovery.contains("flip.test")
        });
        release(&bed, "configmap/slow -n flip");
    });
    let run = run.exits(3);
    bed.define(databases("flip.test"));
    assert!(bed.has("databases.flip.test/db -n flip"), "{run}");
}

#[test]
fn a_stuck_dependent_that_appears_while_its_owner_goes_is_reported() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("late-child"),
        config_map("late-child/parent").held_by(FINALIZER),
    ]);
    let parent = "configmap/parent -n late-child";
    let args = "--resource configmap/parent --in-namespace late-child --stuck-after 30s";
    let run = destroy_while(bed, args, || {
        wait_until_terminating(bed, parent);
        let child = secret("late-child/child").owned_by(&[&bed.get(parent)]);
        let bystander = secret("late-child/bystander").held_by(FINALIZER);
        bed.apply(&[child.held_by(FINALIZER), bystander]);
        release(bed, parent);
    });
    run.exits(3).says("secret child");
    let bystander = bed.get("secret/bystander -n late-child");
    assert!(bystander["metadata"]["deletionTimestamp"].is_null());
    release(bed, "secret/child -n late-child");
}

#[test]
fn a_late_dependent_of_an_owner_that_was_terminating_already_is_reported() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("begun"),
        config_map("begun/parent").held_by(FINALIZER),
    ]);
    let parent = "configmap/parent -n begun";
    bed.kubectl(&format!("delete {parent} --wait=false"));
    let args = "--resource configmap/parent --in-namespace begun --stuck-after 30s";
    let run = destroy_once_listed(bed, args, || {
        let child = secret("begun/child").owned_by(&[&bed.get(parent)]);
        bed.apply(&[child.held_by(FINALIZER)]);
        release(bed, parent);
    });
    run.exits(3).says("secret child");
    release(bed, "secret/child -n begun");
}

#[test]
fn a_late_dependent_is_reported_after_its_owners_definition_has_gone() {
    let bed = Bed::start();
    bed.define(databases("late.test"));
    bed.apply(&[
        namespace("late"),
        custom("late.test", "Database", "late/db").held_by(FINALIZER),
    ]);
    let parent = "databases.late.test/db -n late";
    let args = "--resource crd/databases.late.test --resource databases.late.test/db --in-namespace late --stuck-after 30s";
    let run = destroy_while(&bed, args, || {
        wait_until_terminating(&bed, parent);
        let child = secret("late/child").owned_by(&[&bed.get(parent)]);
        bed.apply(&[child.held_by(FINALIZER)]);
        release(&bed, parent);
    });
    run.exits(3).says("secret child");
}

#[test]
fn a_late_dependent_is_reported_if_someone_else_deleted_its_owner() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("late-grandchild"),
        config_map("late-grandchild/parent").held_by(FINALIZER),
    ]);
    let parent = "configmap/parent -n late-grandchild";
    bed.apply(&[config_map("late-grandchild/middle").owned_by(&[&bed.get(parent)])]);
    let middle = bed.get("configmap/middle -n late-grandchild");
    let args = "--resource configmap/parent --in-namespace late-grandchild --stuck-after 30s";
    let run = destroy_while(bed, args, || {
        wait_until_terminating(bed, parent);
        let child = secret("late-grandchild/child").owned_by(&[&middle]);
        bed.apply(&[child.held_by(FINALIZER)]);
        bed.kubectl("delete configmap/middle -n late-grandchild --ignore-not-found");
        release(bed, parent);
    });
    run.exits(3).says("secret child");
    release(bed, "secret/child -n late-grandchild");
}

#[test]
fn a_late_dependent_is_reported_if_someone_else_deleted_its_owners_definition() {
    let bed = Bed::start();
    bed.define(databases("late.test"));
    bed.apply(&[
        namespace("late"),
        custom("late.test", "Database", "late/db").held_by(FINALIZER),
    ]);
    let parent = "databases.late.test/db -n late";
    bed.kubectl("delete crd/databases.late.test --wait=false");
    wait_until_terminating(&bed, parent);
    let args = "--resource crd/databases.late.test --resource databases.late.test/db --in-namespace late --stuck-after 30s";
    let run = destroy_once_listed(&bed, args, || {
        let child = secret("late/child").owned_by(&[&bed.get(parent)]);
        bed.apply(&[child.held_by(FINALIZER)]);
        release(&bed, parent);
    });
    run.exits(3).says("secret child");
}

#[test]
fn a_late_dependent_is_reported_if_its_owner_went_with_a_definition_outside_the_target() {
    let bed = Bed::start();
    bed.define(databases("late.test"));
    bed.apply(&[
        namespace("late"),
        custom("late.test", "Database", "late/db").held_by(FINALIZER),
        config_map("late/slow").held_by(FINALIZER),
    ]);
    let parent = "databases.late.test/db -n late";
    let args = "--resource databases.late.test/db --resource configmap/slow --in-namespace late --stuck-after 30s";
    let run = destroy_while(&bed, args, || {
        wait_until_terminating(&bed, parent);
        let child = secret("late/child").owned_by(&[&bed.get(parent)]);
        bed.apply(&[child.held_by(FINALIZER)]);
        bed.kubectl("delete crd/databases.late.test --wait=false");
        release(&bed, parent);
        wait_until("the definition to go", || {
            !bed.kubectl("get --raw /apis").contains("late.test")
        });
        wait_until_terminating(&bed, "configmap/slow -n late");
        release(&bed, "configmap/slow -n late");
    });
    run.exits(3).says("secret child");
}

/// Someone else's `middle`, which our `parent` controls, gets a dependent and is deleted. Then `also` happens.
fn assert_a_foreign_owners_dependent_stays(home: &str, also: impl FnOnce(&Bed)) {
    let bed = Bed::shared();
    let named = |name: &str| config_map(&format!("{home}/{name}"));
    let [parent, middle, slow] =
        ["parent", "middle", "slow"].map(|name| format!("configmap/{name} -n {home}"));
    bed.apply(&[
        namespace(home),
        named("parent").labelled("env", "a"),
        named("slow").labelled("env", "a").held_by(FINALIZER),
    ]);
    let foreign = named("middle").labelled("env", "b");
    bed.apply(&[foreign.controlled_by(&bed.get(&parent))]);
    let args = format!(
        "--selector env=a --in-namespace {home} --stuck-after 15s --allow k8s.remove-finalizer={FINALIZER}"
    );
    let run = destroy_while(bed, &args, || {
        wait_until_terminating(bed, &slow);
        let child = secret(&format!("{home}/child")).owned_by(&[&bed.get(&middle)]);
        bed.apply(&[child.held_by(FINALIZER)]);
        bed.kubectl(&format!("delete {middle}"));
        also(bed);
        release(bed, &slow);
    });
    run.exits(0);
    let child = format!("secret/child -n {home}");
    assert_eq!(
        bed.get(&child)["metadata"]["finalizers"],
        json!([FINALIZER])
    );
    release(bed, &child);
}

#[test]
fn a_late_dependent_of_someone_elses_object_is_not_ours() {
    assert_a_foreign_owners_dependent_stays("late-foreign", |_| {});
}

#[test]
fn a_late_dependent_does_not_become_ours_through_its_owners_namesake() {
    assert_a_foreign_owners_dependent_stays("late-namesake", |bed| {
        bed.apply(&[config_map("late-namesake/middle").labelled("env", "a")]);
    });
}

#[test]
fn a_new_dependent_stays_with_an_owner_that_is_only_missing_from_the_listing() {
    let bed = Bed::shared();
    bed.define(databases("unlisted.test"));
    bed.define(definition("unlisted.test", "Replica", "Namespaced"));
    bed.apply(&[
        namespace("unlisted"),
        custom("unlisted.test", "Database", "unlisted/db").labelled("env", "a"),
    ]);
    let owner = bed.get("databases.unlisted.test/db -n unlisted");
    let refusal = Once::new();
    let proxy = Proxy::start(bed, move |request| {
        if request.is("DELETE", "/databases/db") {
            let replica = custom("unlisted.test", "Replica", "unlisted/copy");
            refusal.call_once(|| bed.apply(&[replica.owned_by(&[&owner]).held_by(FINALIZER)]));
            return Treatment::Answer(403);
        }
        let is_list = request.is("GET", "unlisted.test/v1/namespaces/unlisted/databases");
        match is_list && refusal.is_completed() {
            true => Treatment::Answer(403),
            false => Treatment::Pass,
        }
    });
    let args =
        "destroy --yes --selector env=a --in-namespace unlisted --stuck-after 5s --deadline 2m";
    let run = proxy.teardown(args).run();
    assert!(bed.has("replicas.unlisted.test/copy -n unlisted"), "{run}");
    run.exits(5);
    release(bed, "replicas.unlisted.test/copy -n unlisted");
}

#[test]
fn a_late_dependent_of_a_swept_namespace_is_reported() {
    // Its stuck role would make the other tests list the whole cluster.
    let bed = Bed::start();
    bed.apply(&[
        namespace("late-swept").labelled("late-swept", "yes"),
        config_map("late-swept/slow").held_by(FINALIZER),
    ]);
    let home = bed.get("namespace/late-swept");
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "late-swept",
        json!({}),
    );
    let sweep = format!(
        "sweep --yes --selector late-swept=yes --include * --older-than 1ms --account {} --stuck-after 15s --deadline 2m",
        config_at(&bed.kubeconfig())
            .cluster_url
            .to_string()
            .trim_end_matches('/')
    );
    let run = thread::scope(|scope| {
        let run = scope.spawn(|| bed.teardown(&sweep).run());
        wait_until_terminating(&bed, "configmap/slow -n late-swept");
        bed.apply(&[role.owned_by(&[&home]).held_by(FINALIZER)]);
        release(&bed, "configmap/slow -n late-swept");
        run.join().unwrap()
    });
    run.exits(3).says("clusterrole");
}
