//! A sweep's report in Prometheus's text format.

use std::time::{SystemTime, UNIX_EPOCH};

use teardown_core::{Fate, Outcome, SweepReport, Swept};

const RESULTS: [&str; 5] = ["skipped", "due", "deleted", "blocked", "unfinished"];

pub(crate) fn text(report: &SweepReport, exit_code: u8, now: SystemTime) -> String {
    let account = report
        .searched
        .identity
        .account
        .as_deref()
        .unwrap_or_default();
    let place = [
        label("provider", &report.searched.provider),
        label("account", account),
    ]
    .join(",");
    let gauge = |name: &str, help: &str, samples: Vec<(Option<String>, f64)>| {
        let sample = |(own, value): (Option<String>, f64)| {
            format!(
                "teardown_sweep_{name}{{{place}{}}} {value}\n",
                own.map(|own| format!(",{own}")).unwrap_or_default()
            )
        };
        let samples: String = samples.into_iter().map(sample).collect();
        format!(
            "# HELP teardown_sweep_{name} {help}\n# TYPE teardown_sweep_{name} gauge\n{samples}"
        )
    };
    let with = |wanted: &str| {
        report
            .owners
            .iter()
            .filter(|owner| result(report, owner) == wanted)
            .count() as f64
    };
    let remaining = report
        .owners
        .iter()
        .filter(|owner| result(report, owner) != "deleted");
    let age = |owner: &Swept| {
        let labels = [
            label("owner", &owner.id),
            label("result", result(report, owner)),
        ]
        .join(",");
        Some((Some(labels), owner.age?.as_secs() as f64))
    };
    let deleted = report
        .owners
        .iter()
        .flat_map(|owner| &owner.resources)
        .filter(|it| it.outcome == Fate::Deleted);
    let calls = report
        .searched
        .calls
        .iter()
        .map(|(api, &count)| (Some(label("api", api)), count as f64));
    let ended = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    [
        gauge(
            "owners",
            "Owners by result.",
            RESULTS
                .map(|it| (Some(label("result", it)), with(it)))
                .into(),
        ),
        gauge(
            "owner_age_seconds",
            "The age of each owner that remains.",
            remaining.filter_map(age).collect(),
        ),
        gauge(
            "resources_deleted",
            "Resources that the sweep deleted.",
            vec![(None, deleted.count() as f64)],
        ),
        gauge("calls", "Requests sent, by API.", calls.collect()),
        gauge(
            "duration_seconds",
            "How long the sweep took.",
            vec![(None, report.elapsed.as_secs_f64())],
        ),
        gauge(
            "exit_code",
            "The sweep's exit code.",
            vec![(None, exit_code.into())],
        ),
        gauge(
            "end_timestamp_seconds",
            "When the sweep ended.",
            vec![(None, ended as f64)],
        ),
    ]
    .concat()
}

fn result(report: &SweepReport, owner: &Swept) -> &'static str {
    match owner.outcome {
        _ if !owner.due => "skipped",
        _ if report.listed_only => "due",
        Some(outcome) if outcome.is_clean() => "deleted",
        Some(Outcome::Blocked) => "blocked",
        _ => "unfinished",
    }
}

fn label(name: &str, value: &str) -> String {
    format!(
        "{name}=\"{}\"",
        value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_inside_its_label() {
        assert_eq!(
            super::label("owner", "a\"} 1\nb\\"),
            r#"owner="a\"} 1\nb\\""#
        );
    }
}
