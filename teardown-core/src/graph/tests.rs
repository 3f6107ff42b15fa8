use super::{Blockers, Graph, Hold, Task, order};
use crate::{
    model::{Key, Relation, Resource},
    ownership::{Decision, testing::*},
};

fn ordered(listing: impl IntoIterator<Item = Resource>) -> (Decision, Graph) {
    let mut setting = Setting::default();
    let decision = setting.decide(listing);
    let graph = order(&decision, &setting.kinds, &Default::default());
    (decision, graph)
}

/// Each resource's step, in the listing's order; 0 if it cannot run.
fn steps(listing: impl IntoIterator<Item = Resource>) -> Vec<u32> {
    let (decision, graph) = ordered(listing);
    graph.forecast[..decision.entries.len()]
        .iter()
        .map(|it| it.step)
        .collect()
}

fn helpers(graph: &Graph) -> Vec<Task> {
    graph
        .helpers()
        .map(|node| graph.task(node))
        .filter(|&task| task != Task::Barrier)
        .collect()
}

#[test]
fn the_example_of_the_module() {
    let rest = || {
        [
            derived("alarm", "bucket"),
            ours("project").takes_along(key("bucket")),
            ours("bucket"),
        ]
    };
    assert_eq!(
        steps([ours("job").uses(key("bucket"))].into_iter().chain(rest())),
        [1, 1, 2, 3]
    );

    let (decision, graph) = ordered(
        [untagged("job").uses(key("bucket"))]
            .into_iter()
            .chain(rest()),
    );
    assert!(!graph.can_run(decision.ix("project")));
    let blockers = Blockers::new(&graph, |node| graph.can_run(node));
    assert_eq!(
        blockers.of(decision.ix("project")),
        [(decision.ix("job"), Relation::WaitsFor)]
    );
}

#[test]
fn of_two_takers_neither_goes_while_the_other_is_blocked() {
    let (decision, graph) = ordered([
        ours("free").takes_along(key("disk")),
        ours("blocked").takes_along(key("disk")),
        ours("disk"),
        untagged("stray").uses(key("blocked")),
    ]);
    assert_eq!(
        graph.hold(decision.ix("free")),
        Some(Hold::For(decision.ix("disk"), Relation::WouldTakeAlong))
    );
    assert!(!graph.has_work());
}

#[test]
fn a_cycle_gives_way_at_its_weakest_edge() {
    let (decision, graph) = ordered([ours("pool").uses(key("check")), derived("check", "pool")]);
    assert_eq!(helpers(&graph), [Task::Adopt(decision.ix("check"))]);

    let (decision, graph) = ordered([
        ours("a").uses(key("b")).detachable(),
        ours("b").uses(key("a")),
    ]);
    assert_eq!(
        helpers(&graph),
        [Task::Detach {
            from: decision.ix("a"),
            to: decision.ix("b")
        }]
    );

    assert_eq!(
        steps([ours("a").goes_before(key("b")), ours("b").uses(key("a"))]),
        [2, 1]
    );
    assert_eq!(
        steps([
            ours("a").uses(key("b")),
            ours("b").uses(key("a")),
            ours("c")
        ]),
        [0, 0, 1]
    );
}

#[test]
fn contents_that_use_each_other_still_go_with_their_container() {
    let content = |id| ours(id).goes_with(key("namespace"));
    assert_eq!(
        steps([
            ours("namespace"),
            content("pod").uses(key("claim")),
            content("claim")
        ]),
        [1, 2, 3]
    );
}

#[test]
fn a_barrier_joins_groups_with_one_edge_each() {
    let barrier = Key::barrier("all");
    let first = (0..50).map(|number| ours(&format!("a{number}")).goes_before(barrier.clone()));
    let then = (0..50).map(|number| ours(&format!("b{number}")).goes_after(barrier.clone()));
    let (_, graph) = ordered(first.chain(then));
    assert_eq!(graph.tasks.edge_count(), 100);
    assert_eq!(graph.forecast[99].step, 2);
}

#[test]
fn many_takers_and_many_users_of_one_resource_cost_few_edges() {
    let takers = (0..100).map(|number| ours(&format!("taker{number}")).takes_along(key("disk")));
    let users = (0..100).map(|number| ours(&format!("user{number}")).uses(key("disk")));
    let (_, graph) = ordered(takers.chain(users).chain([ours("disk")]));
    assert!(
        graph.tasks.edge_count() < 600,
        "{}",
        graph.tasks.edge_count()
    );
    assert_eq!(graph.forecast[0].step, 2);
}
