//! The command line for the audit trail. No built-in flag takes a secret, but a URL or another platform's flag may.

const HIDDEN: &str = "[redacted]";
const SECRET_WORDS: [&str; 8] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credentials",
    "key",
    "apikey",
];

pub(crate) fn without_secrets() -> Vec<String> {
    redact(std::env::args_os().map(|it| it.to_string_lossy().into_owned()))
}

fn redact(args: impl Iterator<Item = String>) -> Vec<String> {
    let mut follows_a_secret_flag = false;
    let redact_one = |arg: String| {
        let is_flag = arg.starts_with("--");
        let is_secret = follows_a_secret_flag && !is_flag;
        follows_a_secret_flag = is_flag && !arg.contains('=') && names_a_secret(&arg);
        if is_secret {
            HIDDEN.into()
        } else {
            without_user(&without_value(&arg))
        }
    };
    args.map(redact_one).collect()
}

fn names_a_secret(name: &str) -> bool {
    let last_word = name.rsplit(['-', '_', '.', '/', ',', '=', '?', '&']).next();
    last_word.is_some_and(|word| SECRET_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// Hides everything after the first `NAME=` whose name suggests a secret.
fn without_value(arg: &str) -> String {
    match arg
        .match_indices('=')
        .find(|&(at, _)| names_a_secret(&arg[..at]))
    {
        Some((at, _)) => format!("{}={HIDDEN}", &arg[..at]),
        None => arg.into(),
    }
}

fn without_user(arg: &str) -> String {
    let parts = arg
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or(arg.into(), |(scheme, place)| {
        format!("{scheme}://{HIDDEN}@{place}")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_go_and_the_target_stays() {
        let given = "teardown --acme-token s3 --api-key=s3 --tag db_password=s3 --account https://me:s3@host/ --keep secret/db --tag=env=ci";
        assert_eq!(
            super::redact(given.split(' ').map(Into::into)).join(" "),
            "teardown --acme-token [redacted] --api-key=[redacted] --tag db_password=[redacted] --account https://[redacted]@host/ --keep secret/db --tag=env=ci"
        );
    }
}
