//! The command that `explain` suggests at its end: a destroy of the same target, with every remedy that may be needed.

use std::{
    collections::HashSet,
    io::{self, IsTerminal},
};

use teardown_core::{Action, Key, Preview, printable};

/// The flags of `explain` that are about its own output. Each takes a value.
const OF_EXPLAIN: [&str; 2] = ["--output", "--report"];

/// Empty if no remedy would help.
pub(super) fn advice(preview: &Preview) -> String {
    if preview.remedies.is_empty() {
        return String::new();
    }
    let args = std::env::args_os().map(|it| it.to_string_lossy().into_owned());
    let can_ask = io::stdin().is_terminal();
    let mut words = destroy_command(args, &preview.remedies, can_ask);
    // The command may be pasted where the environment points at another cluster or account.
    let has = |flag: &str| words.iter().any(|it| it.split('=').next() == Some(flag));
    if let [only] = &preview.searched[..]
        && let Some(account) = &only.identity.account
        && !has("--account")
        && !has("--config")
    {
        words.extend(["--account".into(), account.clone()]);
    }
    let Ok(command) = shlex::try_join(words.iter().map(String::as_str)) else {
        return String::new();
    };
    let kept = preview
        .resources
        .iter()
        .filter(|it| it.action == Action::Keep);
    let kept: HashSet<&Key> = kept.map(|it| &it.key).collect();
    let needs_a_person = preview
        .resources
        .iter()
        .any(|it| match (it.action, &it.error) {
            (Action::Leave, _) => true,
            (Action::Blocked, None) => it
                .blocked_by
                .iter()
                .any(|blocker| kept.contains(&blocker.key)),
            (Action::Blocked, Some(error)) => error.remedies().is_empty(),
            _ => false,
        });
    let effect = if needs_a_person || !preview.gaps.is_empty() {
        "clears only the blockers that have a remedy"
    } else {
        "finishes the job"
    };
    format!(
        "\nIf you accept the risks of its remedies, this command {effect}:\n  {}\n",
        printable(&command)
    )
}

fn destroy_command(
    mut args: impl Iterator<Item = String>,
    remedies: &[String],
    can_ask: bool,
) -> Vec<String> {
    let mut words: Vec<String> = args.next().into_iter().collect();
    let mut has_command = false;
    while let Some(arg) = args.next() {
        if OF_EXPLAIN.contains(&arg.as_str()) {
            args.next();
        } else if arg == "explain" && !has_command {
            has_command = true;
            words.push("destroy".into());
        } else if arg
            .split_once('=')
            .is_none_or(|(flag, _)| !OF_EXPLAIN.contains(&flag))
        {
            words.push(arg);
        }
    }
    words.extend((!can_ask).then(|| "--yes".into()));
    words.extend(
        remedies
            .iter()
            .flat_map(|it| ["--allow".into(), it.clone()]),
    );
    words
}

#[cfg(test)]
mod tests {
    use super::destroy_command;

    #[test]
    fn it_keeps_the_target_and_drops_explains_own_output() {
        let args =
            "teardown --log-level warn explain --report r.json --namespace explain --output=text";
        let command = |can_ask| {
            destroy_command(args.split(' ').map(Into::into), &["a=b".into()], can_ask).join(" ")
        };
        assert_eq!(
            command(true),
            "teardown --log-level warn destroy --namespace explain --allow a=b"
        );
        assert!(command(false).ends_with("explain --yes --allow a=b"));
    }
}
