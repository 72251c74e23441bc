//! The builtins that a policy may call.
//!
//! Most are regorus's. Ours replace those that differ from OPA's, add some that it lacks, and cover
//! the commonest, so that the hook need not build regorus's table. As in OPA,
//! an argument of the wrong type makes a call undefined.

mod collections;
mod documents;
mod encodings;
mod format;
mod networks;
mod operators;
mod patterns;
mod re2;
mod strings;

use std::cell::Cell;

use regorus::unstable::{BUILTINS, BuiltinFcn, Expr, Ref, Source, Span};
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
    "lt" / 2 => |[a, b]| Ok(operators::compare(a, b).is_lt().into()),
    "lte" / 2 => |[a, b]| Ok(operators::compare(a, b).is_le().into()),
    "gt" / 2 => |[a, b]| Ok(operators::compare(a, b).is_gt().into()),
    "gte" / 2 => |[a, b]| Ok(operators::compare(a, b).is_ge().into()),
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
    "internal.interpolate" / 1 => format::interpolate,
    "count" / 1 => collections::count,
    "walk" / 1 => collections::walk,
    "array.flatten" / 1 => collections::flatten,
    "array.slice" / 3 => collections::slice,
    "object.get" / 3 => collections::get,
    "object.subset" / 2 => collections::subset,
    "numbers.range" / 2 => |ends| collections::range("numbers.range", ends),
    "numbers.range_step" / 3 => |ends| collections::range("numbers.range_step", ends),
    "is_array" / 1 => |[value]| Ok(matches!(value, Value::Array(_)).into()),
    "is_object" / 1 => |[value]| Ok(matches!(value, Value::Object(_)).into()),
    "contains" / 2 => |[text, part]| Ok(string(text)?.contains(string(part)?).into()),
    "startswith" / 2 => |[text, start]| Ok(string(text)?.starts_with(string(start)?).into()),
    "endswith" / 2 => |[text, end]| Ok(string(text)?.ends_with(string(end)?).into()),
    "lower" / 1 => strings::lower,
    "upper" / 1 => strings::upper,
    "split" / 2 => strings::split,
    "concat" / 2 => strings::concat,
    "trim_prefix" / 2 => |pair| strings::trim_affix(|text, prefix| text.strip_prefix(prefix), pair),
    "trim_suffix" / 2 => |pair| strings::trim_affix(|text, suffix| text.strip_suffix(suffix), pair),
    "strings.any_prefix_match" / 2 => |pair| strings::any_match(|text, prefix| text.starts_with(prefix), pair),
    "strings.any_suffix_match" / 2 => |pair| strings::any_match(|text, suffix| text.ends_with(suffix), pair),
    "substring" / 3 => strings::substring,
    "indexof" / 2 => |pair| strings::index_of("indexof", pair),
    "indexof_n" / 2 => |pair| strings::index_of("indexof_n", pair),
    "strings.replace_n" / 2 => strings::replace_n,
    "sprintf" / 2 => format::sprintf,
    "to_number" / 1 => strings::to_number,
    "trace" / 1 => |[note]| string(note).map(|_| true.into()),
    "semver.compare" / 2 => |pair| strings::semver("semver.compare", pair),
    "semver.is_valid" / 1 => |version| strings::semver("semver.is_valid", version),
    "base64.encode" / 1 => encodings::base64_encode,
    "base64.decode" / 1 => encodings::base64_decode,
    "base64.is_valid" / 1 => |text| Ok(encodings::base64_decode(text).is_ok().into()),
    "base64url.encode" / 1 => encodings::base64url_encode,
    "base64url.encode_no_pad" / 1 => encodings::base64url_encode_no_pad,
    "base64url.decode" / 1 => encodings::base64url_decode,
    "urlquery.encode" / 1 => encodings::urlquery_encode,
    "urlquery.decode" / 1 => encodings::urlquery_decode,
    "crypto.sha256" / 1 => encodings::sha256,
    "json.marshal" / 1 => |value| encodings::marshal("json.marshal", value),
    "json.marshal_with_options" / 2 => |pair| encodings::marshal("json.marshal_with_options", pair),
    "json.is_valid" / 1 => |text| theirs("json.is_valid", text).or(Ok(false.into())),
    "json.filter" / 2 => |pair| collections::by_paths(true, pair),
    "json.remove" / 2 => |pair| collections::by_paths(false, pair),
    "net.cidr_is_valid" / 1 => |text| theirs("net.cidr_is_valid", text).or(Ok(false.into())),
    "net.cidr_contains" / 2 => networks::contains,
    "net.cidr_expand" / 1 => networks::expand,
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

/// The other builtins of OPA's that are left out, by name or by prefix.
const MISSING: &[&str] = &[
    "crypto.",
    "graph.reachable_paths",
    "json.match_schema",
    "json.verify_schema",
    "net.cidr_contains_matches",
    "net.cidr_intersects",
    "net.cidr_merge",
    "regex.globs_match",
    "strings.render_template",
    "units.parse_bytes",
    "graphql.",
    "io.jwt.",
    "rego.",
    "time.",
    "uri.",
    "urlquery.",
    "uuid.",
    "yaml.",
];

pub fn find(name: &str) -> Option<(&'static str, BuiltinFcn)> {
    own(name).or_else(|| {
        BUILTINS
            .get_key_value(name)
            .filter(|_| is_offered(name))
            .map(|(name, builtin)| (*name, *builtin))
    })
}

fn is_offered(name: &str) -> bool {
    !name.starts_with("__") && (OWN_NAMES.contains(&name) || refusal(name).is_none())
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

/// Calls regorus's builtin, which expects the source of its arguments for its messages.
fn theirs(name: &str, arguments: &[Value]) -> Called {
    let missing = || Stop::Failed(format!("`{name}` could not be called"));
    let (builtin, _) = BUILTINS.get(name).ok_or_else(missing)?;
    let source = Source::from_contents(String::new(), String::new()).map_err(|_| missing())?;
    let span = Span { source, line: 1, col: 1, start: 0, end: 0 };
    let written = vec![
        Ref::new(Expr::Null { span: span.clone(), value: Value::Null, eidx: 0 });
        arguments.len()
    ];
    builtin(&span, &written, arguments, false)
        .ok()
        .filter(|value| *value != Value::Undefined)
        .ok_or(Stop::Undefined)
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
