//! What others do to the target while a run waits for a finalizer.

use std::{fs, thread};

use crate::{
    bed::Bed,
    manifests::*,
    support::{Run, wait_until},
};

const FINALIZER: &str = "teardown.test/hold";

fn wait_until_terminating(bed: &Bed, object: &str) {
    wait_until(object, || {
        !bed.get(object)["metadata"]["deletionTimestamp"].is_null()
    });
}

fn release(bed: &Bed, object: &str) {
    let patch = r#"{"metadata":{"finalizers":null}}"#;
    bed.kubectl(&format!("patch {object} --type merge -p {patch}"));
}

fn destroy_while(bed: &Bed, args: &str, meddle: impl FnOnce()) -> Run {
    thread::scope(|scope| {
        let run = scope.spawn(|| bed.destroy(args));
        meddle();
        run.join().unwrap()
    })
}

/// Meddles after the first listing, for a target whose deletion had begun before the run.
fn destroy_once_listed(bed: &Bed, args: &str, meddle: impl FnOnce()) -> Run {
    let log = tempfile::NamedTempFile::new().unwrap();
    let args = format!("{args} --log-file {}", log.path().display());
    destroy_while(bed, &args, || {
        wait_until("the first listing to end", || {
            fs::read_to_string(&log).unwrap().contains("Deleting ")
        });
        meddle();
    })
}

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
