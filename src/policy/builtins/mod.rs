//! The builtins that a policy may call.
//!
//! Most are regorus's. Ours replace those that differ from OPA's and add some that it lacks. As in
//! OPA, an argument of the wrong type makes a call undefined.

mod collections;
mod documents;
mod operators;
mod patterns;
mod re2;
mod strings;

use std::cell::Cell;

use regorus::unstable::{BUILTINS, BuiltinFcn};
use regorus::{LimitError, Value};

use super::rego::Term;

/// Why a builtin has no value.
enum Stop {
    Undefined,
    /// Ends the evaluation.
    Failed(String),
}

type Called<T = Value> = Result<T, Stop>;

macro_rules! own_builtins {
    ($($name:literal / $arity:literal => $function:expr,)*) => {
        const OWN_NAMES: &[&str] = &[$($name),*];

        /// A `match`, so that a policy which calls only these builds no table at start-up.
        fn own(name: &str) -> Option<(&'static str, BuiltinFcn)> {
            match name {
                $($name => Some(($name, (|_, _, arguments, _| Ok(run::<$arity>($function, arguments)?), $arity))),)*
                _ => None,
            }
        }
    };
}

own_builtins! {
    "equal" / 2 => |[a, b]| Ok((a == b).into()),
    "neq" / 2 => |[a, b]| Ok((a != b).into()),
    "lt" / 2 => |[a, b]| Ok((a < b).into()),
    "lte" / 2 => |[a, b]| Ok((a <= b).into()),
    "gt" / 2 => |[a, b]| Ok((a > b).into()),
    "gte" / 2 => |[a, b]| Ok((a >= b).into()),
    "plus" / 2 => operators::plus,
    "minus" / 2 => operators::minus,
    "mul" / 2 => operators::mul,
    "div" / 2 => operators::div,
    "rem" / 2 => operators::rem,
    "and" / 2 => operators::and,
    "or" / 2 => operators::or,
    "internal.member_2" / 2 => operators::member,
    "internal.member_3" / 3 => |[key, value, of]| Ok((of[key] == *value).into()),
    "internal.single" / 2 => documents::single,
    "internal.object" / 2 => documents::object,
    "internal.results" / 2 => documents::results,
    "internal.replace" / 3 => documents::replace,
    "internal.interpolate" / 1 => strings::interpolate,
    "count" / 1 => collections::count,
    "walk" / 1 => collections::walk,
    "contains" / 2 => |[text, part]| Ok(string(text)?.contains(string(part)?).into()),
    "startswith" / 2 => |[text, start]| Ok(string(text)?.starts_with(string(start)?).into()),
    "endswith" / 2 => |[text, end]| Ok(string(text)?.ends_with(string(end)?).into()),
    "regex.match" / 2 => patterns::is_match,
    "regex.is_valid" / 1 => patterns::is_valid,
    "regex.split" / 2 => patterns::split,
    "regex.replace" / 3 => patterns::replace,
    "regex.find_n" / 3 => patterns::find_n,
    "regex.find_all_string_submatch_n" / 3 => patterns::find_submatches,
    "regex.template_match" / 4 => patterns::template_match,
    "glob.match" / 3 => patterns::glob_match,
    "glob.quote_meta" / 1 => patterns::glob_quote,
}

/// Builtins whose result depends on more than their arguments, by name or by prefix.
const UNREPEATABLE: &[&str] = &[
    "http.send",
    "net.lookup_ip_addr",
    "opa.runtime",
    "rand.intn",
    "time.now_ns",
    "uuid.rfc4122",
    "io.jwt.decode_verify",
    "io.jwt.encode_sign",
    "providers.",
];

/// Families of OPA's builtins that are left out, whole or in part.
const MISSING: &[&str] =
    &["crypto.", "graphql.", "io.jwt.", "rego.", "time.", "uri.", "urlquery.", "uuid.", "yaml."];

pub fn find(name: &str) -> Option<(&'static str, BuiltinFcn)> {
    own(name).or_else(|| {
        BUILTINS
            .get_key_value(name)
            .filter(|_| is_offered(name))
            .map(|(name, builtin)| (*name, *builtin))
    })
}

fn is_offered(name: &str) -> bool {
    !name.starts_with("__") && refusal(name).is_none()
}

/// Every builtin that a policy's author would call by name.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    OWN_NAMES
        .iter()
        .chain(BUILTINS.keys())
        .copied()
        .filter(|name| is_offered(name) && !name.starts_with("internal."))
}

/// The message and the fix, if `name` is a builtin of OPA's that policies cannot call.
pub fn refusal(name: &str) -> Option<(String, &'static str)> {
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if is_among(UNREPEATABLE) {
        let message = format!(
            "`{name}` is refused: a decision may not depend on the network, the clock or chance"
        );
        return Some((
            message,
            "write the data into the policy; for time limits, set a flag that expires",
        ));
    }
    is_among(MISSING).then(|| {
        (
            format!("the builtin `{name}` is not available"),
            "use one of those that docs/rego.md lists",
        )
    })
}

/// Whether a call costs about as much as the rest of a decision.
pub fn is_slow(name: &str) -> bool {
    name.starts_with("regex.") || matches!(name, "glob.match" | "net.cidr_expand")
}

/// Checks the arguments of a call that are literals. Fails with the message and the fix.
pub fn check_literals(name: &str, arguments: &[Term]) -> Result<(), (String, &'static str)> {
    let checked = match (name, arguments) {
        (
            "regex.match" | "regex.split" | "regex.find_n" | "regex.find_all_string_submatch_n",
            [Term::Const(pattern), ..],
        )
        | ("regex.replace", [_, Term::Const(pattern), _]) => patterns::check_regex(pattern),
        ("glob.match", [Term::Const(pattern), ..]) => patterns::check_glob(pattern),
        _ => Ok(()),
    };
    match checked {
        Err(Stop::Failed(cause)) => Err((
            cause,
            "correct the pattern; RE2 syntax has no look-around and no back-references",
        )),
        _ => Ok(()),
    }
}

thread_local! {
    static FAILURE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Why a builtin ended the last evaluation on this thread, if one did.
pub fn take_failure() -> Option<String> {
    FAILURE.take()
}

fn run<const ARITY: usize>(
    builtin: fn(&[Value; ARITY]) -> Called,
    arguments: &[Value],
) -> Result<Value, LimitError> {
    match arguments.try_into().map_or(Err(Stop::Undefined), builtin) {
        Ok(value) => Ok(value),
        Err(Stop::Undefined) => Ok(Value::Undefined),
        // The machine swallows every error but a limit's, and keeps no message of that.
        Err(Stop::Failed(cause)) => {
            FAILURE.set(Some(cause));
            Err(LimitError::RegexSizeLimitExceeded { limit: 0 })
        }
    }
}

fn string(value: &Value) -> Called<&str> {
    if let Value::String(text) = value { Ok(text) } else { Err(Stop::Undefined) }
}

fn array(value: &Value) -> Called<&[Value]> {
    if let Value::Array(items) = value { Ok(items.as_slice()) } else { Err(Stop::Undefined) }
}

fn integer(value: &Value) -> Called<i64> {
    if let Value::Number(number) = value {
        number.as_i64().ok_or(Stop::Undefined)
    } else {
        Err(Stop::Undefined)
    }
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
}
