//! The forms of answer that several harnesses take.

use serde_json::{Map, Value, json};

use crate::config::Decision;
use crate::harness::{Answer, Reply};

/// An answer with `hookSpecificOutput`, the form that Claude Code began. `specific` goes inside it, `outer` beside it.
pub fn nested_reply(
    event: &str,
    answer: &Answer,
    mut specific: Map<String, Value>,
    mut outer: Map<String, Value>,
) -> Reply {
    specific.extend(
        answer.context.as_ref().map(|context| ("additionalContext".into(), json!(context))),
    );
    outer.extend(answer.notice.as_ref().map(|notice| ("systemMessage".into(), json!(notice))));
    if !specific.is_empty() {
        specific.shift_insert(0, "hookEventName".into(), event.into());
        outer.insert("hookSpecificOutput".into(), specific.into());
    }
    blocking_reply(answer, outer)
}

/// Turns a stop back with the harness's word for that. Any failure of the hook lets it stop.
pub fn stop_reply(answer: &Answer, word: &str) -> Reply {
    match (&answer.ruling, &answer.notice) {
        (Some(ruling), _) => Reply::json(&json!({"decision": word, "reason": ruling.reason})),
        (_, Some(notice)) => Reply::json(&json!({"systemMessage": notice})),
        _ => Reply::default(),
    }
}

/// Silence for an empty answer. A deny also exits 2 with its reason, which blocks even when
/// something else has garbled stdout.
pub fn blocking_reply(answer: &Answer, fields: Map<String, Value>) -> Reply {
    match &answer.ruling {
        _ if fields.is_empty() => Reply::default(),
        Some(ruling) if ruling.decision == Decision::Deny => Reply {
            stderr: ruling.reason.clone() + "\n",
            exit_code: 2,
            ..Reply::json(&fields.into())
        },
        _ => Reply::json(&fields.into()),
    }
}

/// The ruling under a harness's own two keys, if it is at least as strict as `weakest`.
pub fn ruling_fields(
    answer: &Answer,
    weakest: Decision,
    [decision, reason]: [&str; 2],
) -> Map<String, Value> {
    let ruling = answer.ruling.iter().filter(|ruling| ruling.decision >= weakest);
    ruling
        .flat_map(|ruling| {
            [
                (decision.to_owned(), json!(ruling.decision)),
                (reason.to_owned(), json!(ruling.reason)),
            ]
        })
        .collect()
}
