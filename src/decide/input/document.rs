//! Builds the `input` document. Whatever is the same for every part is built once and shared.

use std::collections::BTreeMap;

use regorus::Value;

use super::parsed::Parsed;
use super::paths::below;
use super::{Subject, TouchedPath, path_text};
use crate::decide::{Action, Places, ToolCall};
use crate::shell::{Context, Location, Part, normalise};

/// Deeper values in `event.parameters` become `null`.
const MAX_PARAMETER_DEPTH: usize = 24;
/// So do values past this count, each of which takes more memory as a document than as JSON.
const MAX_PARAMETER_VALUES: usize = 100_000;

/// Makes the documents of one tool call.
#[derive(Debug)]
pub struct Documents {
    event: Value,
    /// Its kind, name and server.
    tool: [Value; 3],
    command: Value,
    workspace: Option<String>,
    home: Option<String>,
}

/// One subject's document, lacking only a bundle's session flags.
#[derive(Debug, Clone)]
pub struct Document(BTreeMap<Value, Value>);

impl Document {
    /// The whole document. `session_flags` is an object; nothing else is copied.
    pub fn with_flags(&self, session_flags: Value) -> Value {
        let mut fields = self.0.clone();
        fields.insert("session_flags".into(), session_flags);
        fields.into()
    }
}

impl Documents {
    pub fn new(call: &ToolCall, places: &Places, bundles: &[impl AsRef<str>]) -> Self {
        let (server, name, command) = match &call.action {
            Action::Shell { command, .. } => ("", &call.tool_name, command.as_str()),
            Action::Mcp { server, tool } => (server.as_str(), tool, ""),
            _ => ("", &call.tool_name, ""),
        };
        let kind = call.action.kind();
        let command = Value::from(command);
        let [workspace, home] =
            [&places.workspace, &places.home].map(|it| it.as_deref().map(path_text));
        let parameters = match &call.parameters {
            serde_json::Value::Null => Value::new_object(),
            parameters => bounded(parameters, MAX_PARAMETER_DEPTH, &mut { MAX_PARAMETER_VALUES }),
        };
        let event = object([
            ("command", command.clone()),
            ("enabled_bundles", strings(bundles)),
            ("parameters", parameters),
            ("session_id", call.session_id.as_str().into()),
            ("source_client", call.harness.into()),
            ("tool_is_bash", (kind == "shell").into()),
            ("tool_name", call.tool_name.as_str().into()),
            ("workspace_root", workspace.as_deref().unwrap_or_default().into()),
        ]);
        let tool = [kind, name, server].map(Value::from);
        Self { event, tool, command, workspace, home }
    }

    /// The document for deciding `subject`, before the tool runs.
    pub fn of(&self, subject: &Subject) -> Document {
        // `false` is the one value that neither `input.file_path` nor a string function accepts.
        self.document(subject, false.into())
    }

    /// The document for after the file at `path` was edited. It has no command and no `paths`.
    pub fn after_edit(&self, path: &str) -> Document {
        self.document(&Subject::default(), path.into())
    }

    fn document(&self, subject: &Subject, file_path: Value) -> Document {
        let written = &subject.part.written;
        let parsed = Parsed::new(written);
        let words = written.words.iter().chain(written.redirects.iter().map(|it| &it.target));
        let unknown = words.filter(|word| word.unknown).flat_map(|word| {
            let value = word
                .text
                .split_once('=')
                .filter(|_| word.text.starts_with('-'))
                .map(|(_, value)| value);
            [word.text.as_str()].into_iter().chain(value)
        });
        let unknown: BTreeMap<&str, Value> = unknown.map(|word| (word, true.into())).collect();
        let [kind, name, server] = self.tool.clone();
        Document(fields([
            ("call", call(&subject.part)),
            ("event", self.event.clone()),
            ("file_path", file_path),
            ("parsed", self.parsed(&parsed, &subject.part)),
            ("paths", subject.paths.iter().map(path).collect::<Vec<_>>().into()),
            ("resolved_paths", self.resolved_paths(&parsed, subject, &unknown)),
            ("expanded_words", object(unknown)),
            (
                "tool",
                object([
                    ("host", subject.host.as_str().into()),
                    ("kind", kind),
                    ("name", name),
                    ("server", server),
                ]),
            ),
        ]))
    }

    fn parsed(&self, parsed: &Parsed, part: &Part) -> Value {
        let options = || {
            parsed.options.iter().filter_map(|(name, values)| Some((*name, values.split_last()?)))
        };
        let repeated = options().filter(|(_, (_, earlier))| !earlier.is_empty());
        let redirects = part.written.redirects.iter();
        let redirects = redirects
            .map(|it| object([("op", it.op.into()), ("path", it.target.text.as_str().into())]));
        object([
            ("arguments", strings(&parsed.arguments)),
            ("executable", parsed.executable.into()),
            ("flags", strings(&parsed.flags)),
            ("options", object(options().map(|(name, (last, _))| (name, (*last).into())))),
            ("original", self.command.clone()),
            ("redirects", redirects.collect::<Vec<_>>().into()),
            (
                "repeated_options",
                object(repeated.map(|(name, (_, earlier))| (name, strings(earlier)))),
            ),
            ("subcommand", parsed.subcommand.map_or(Value::Null, Value::from)),
            ("test_paths", strings(&parsed.test_paths)),
        ])
    }

    /// Any word may be a path, so each is resolved: as text, or on disk if it is known to be one.
    fn resolved_paths(
        &self,
        parsed: &Parsed,
        subject: &Subject,
        unknown: &BTreeMap<&str, Value>,
    ) -> Value {
        let context = Context {
            cwd: subject.part.cwd.as_deref(),
            home: self.home.as_deref(),
            ..Context::default()
        };
        // A word's last entry is where it really leads.
        let literal = subject.paths.iter().filter(|path| !path.word.contains(['*', '?', '[']));
        let known: BTreeMap<&str, &str> =
            literal.map(|path| (path.word.as_str(), path.path.as_str())).collect();
        let redirects = subject.part.written.redirects.iter().filter(|it| !it.op.starts_with("<<"));
        let words = parsed.arguments.iter().chain(parsed.options.values().flatten()).copied();
        let words = words.chain(redirects.map(|it| it.target.text.as_str()));
        object(
            words
                .filter(|word| {
                    !word.is_empty()
                        && word.len() <= 4096
                        && !word.contains("://")
                        && !unknown.contains_key(word)
                })
                .filter_map(|word| {
                    let absolute = known.get(word).map_or_else(
                        || normalise(&Location::of_file(word, &context).start),
                        |path| (*path).to_owned(),
                    );
                    let inside =
                        self.workspace.as_deref().and_then(|workspace| below(&absolute, workspace));
                    let resolved = inside
                        .map_or(absolute.as_str(), |rest| if rest.is_empty() { "." } else { rest });
                    (resolved != word && !resolved.is_empty()).then(|| (word, resolved.into()))
                }),
        )
    }
}

fn call(part: &Part) -> Value {
    let mut options: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    part.options.iter().for_each(|(name, value)| options.entry(name).or_default().push(value));
    object([
        ("argv", strings(&part.argv)),
        ("code_from", strings(&part.code_from)),
        ("cwd", part.cwd.as_deref().unwrap_or_default().into()),
        ("dynamic", part.dynamic.into()),
        (
            "env",
            object(part.env.iter().map(|(name, value)| (name.as_str(), value.as_str().into()))),
        ),
        ("flags", strings(&part.flags)),
        ("input_from", strings(&part.input_from)),
        ("operands", strings(&part.operands)),
        ("options", object(options.into_iter().map(|(name, values)| (name, strings(&values))))),
        ("program", part.program.as_str().into()),
        ("wrappers", strings(&part.wrappers)),
    ])
}

fn path(path: &TouchedPath) -> Value {
    object([
        ("access", path.access.as_str().into()),
        ("glob", path.glob.into()),
        ("name", path.name().into()),
        ("path", path.path.as_str().into()),
        ("place", path.place.as_str().into()),
        ("recursive", path.recursive.into()),
        ("unknown", path.unknown.into()),
    ])
}

/// The host that a browser would go to, in lower case.
pub fn host_of(url: &str) -> String {
    let url = url.trim().replace(['\t', '\n', '\r'], "");
    let is_scheme = |(scheme, rest): &(&str, &str)| {
        scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
            && (rest.starts_with(['/', '\\']) || scheme.to_ascii_lowercase().starts_with("http"))
    };
    let (scheme, rest) = url.split_once(':').filter(is_scheme).unwrap_or(("", &url));
    if scheme.eq_ignore_ascii_case("file") {
        return String::new();
    }
    let authority = rest
        .trim_start_matches(['/', '\\'])
        .split(['/', '\\', '?', '#'])
        .next()
        .unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = match host.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => host.split(':').next(),
    };
    super::percent_decoded(host.unwrap_or_default()).trim_end_matches('.').to_lowercase()
}

fn bounded(json: &serde_json::Value, depth: usize, left: &mut usize) -> Value {
    use serde_json::Value as Json;
    *left = left.saturating_sub(1);
    let mut inner = |json| (*left > 0).then(|| bounded(json, depth - 1, left));
    match json {
        Json::Array(_) | Json::Object(_) if depth == 0 => Value::Null,
        Json::Array(items) => items.iter().map_while(inner).collect::<Vec<_>>().into(),
        Json::Object(fields) => {
            object(fields.iter().map_while(|(key, value)| Some((key.as_str(), inner(value)?))))
        }
        Json::String(text) => text.as_str().into(),
        Json::Null | Json::Bool(_) | Json::Number(_) => json.clone().into(),
    }
}

fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> BTreeMap<Value, Value> {
    let mut map = BTreeMap::new();
    map.extend(fields.into_iter().map(|(key, value)| (key.into(), value)));
    map
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    fields(entries).into()
}

fn strings(items: &[impl AsRef<str>]) -> Value {
    items.iter().map(|item| item.as_ref().into()).collect::<Vec<Value>>().into()
}
