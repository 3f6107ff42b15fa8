//! Classifies NSX's errors by their codes, most of which are from VMware's `vmware-nsxlib`.

use serde_json::Value;
use teardown_core::{Error, ErrorKind};
use teardown_https::Reply;

use super::OVERRIDE;

/// The Manager API has a code of its own for each kind that is in use, and none is documented.
const IN_USE_PHRASES: [&str; 7] = [
    "in use",
    "being used",
    "used by",
    "referenced",
    "referred",
    "attach",
    "associated",
];

fn kind_of(status: u16, code: u64) -> Option<ErrorKind> {
    Some(match (status, code) {
        (_, 500030 | 520009 | 520013 | 503040) => ErrorKind::InUse,
        (_, 289) => ErrorKind::Protected,
        (404, 500090) => ErrorKind::NotFound,
        (_, 500045 | 500087 | 500090 | 500232 | 100148) | (409 | 412, _) => ErrorKind::Transient,
        (403, 403 | 98) | (500, 99) => ErrorKind::Credentials,
        (_, 102) => ErrorKind::Throttled,
        _ => return None,
    })
}

pub(super) fn from_reply(reply: &Reply) -> Error {
    let body = reply.json();
    let Some(code) = body["error_code"].as_u64() else {
        return reply.foreign_error();
    };
    let status = reply.status.as_u16();
    let related = body["related_errors"].as_array().into_iter().flatten();
    let all: Vec<&Value> = [&body].into_iter().chain(related).collect();
    let messages: Vec<&str> = all
        .iter()
        .filter_map(|it| it["error_message"].as_str())
        .collect();
    let message = messages.join(" ");
    let sounds_in_use = status == 400
        && IN_USE_PHRASES
            .iter()
            .any(|it| message.to_lowercase().contains(it));
    let kind = all
        .iter()
        .find_map(|it| kind_of(status, it["error_code"].as_u64()?))
        .or(sounds_in_use.then_some(ErrorKind::InUse))
        .unwrap_or(ErrorKind::from_http(status));
    let error = Error::new(kind, message)
        .with_code(code.to_string())
        .with_retry_after_header(reply.header("retry-after"));
    match kind {
        ErrorKind::Protected => error.with_remedy(OVERRIDE),
        ErrorKind::Credentials => {
            error.with_hint("Check NSXT_USERNAME and NSXT_PASSWORD, or the client certificate.")
        }
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_nsxs_own_404_means_gone_and_related_codes_count() {
        for (status, body, kind) in [
            (404, json!({"error_code": 202}), ErrorKind::NotFound),
            (404, json!("a proxy's page"), ErrorKind::Invalid),
            (404, json!({"error_code": 500087}), ErrorKind::Transient),
            (
                400,
                json!({"error_code": 1, "related_errors": [{"error_code": 503040}]}),
                ErrorKind::InUse,
            ),
            (500, json!({"error_code": 99}), ErrorKind::Credentials),
            (500, json!({"error_code": 98}), ErrorKind::Transient),
            (403, json!({"error_code": 401}), ErrorKind::Denied),
        ] {
            let reply = Reply {
                status: status.try_into().unwrap(),
                headers: Default::default(),
                body: body.to_string().into(),
            };
            assert_eq!(from_reply(&reply).kind(), kind, "{body}");
        }
    }
}
