//! Turns a tool call into the subjects that policies decide, and each subject into its document.
//!
//! A shell command has one subject per simple command, and any other tool has one in all. Paths
//! are resolved against the disk, which is only ever read. `docs/policy-input.md` describes the
//! document.

mod document;
mod globs;
mod parsed;
mod paths;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use document::{Document, Documents};
pub use paths::{Place, TouchedPath, below, path_text, real_path, real_paths};

use self::paths::Resolver;
use super::{Action, Edit, Places, ToolCall};
use crate::shell::{self, Access, Context, CustomWrapper, Gap, Location, Part, PathUse};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Input {
    /// Empty for a command that runs nothing.
    pub subjects: Vec<Subject>,
    /// What could not be analysed. The subjects found around it are still there.
    pub gaps: Vec<Gap>,
}

/// One thing that the rules are run on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Subject {
    /// The simple command. For other tools only its `text` and `cwd` are set. Its own `paths` are
    /// empty: they have been resolved into the field below.
    pub part: Part,
    pub paths: Vec<TouchedPath>,
    /// Where a fetch goes. One that goes to several hosts has a subject for each.
    pub host: String,
    /// A second reading of a command that one of the tenant's wrappers starts. Rules can only object to it.
    pub needs_no_allow: bool,
}

impl Input {
    pub fn new(call: &ToolCall, places: &Places, wrappers: &[CustomWrapper]) -> Self {
        let cwd = path_text(&call.cwd);
        let [workspace, home, temp] =
            [&places.workspace, &places.home, &places.temp].map(|it| it.as_deref().map(path_text));
        let mut context = Context {
            cwd: Some(cwd.as_str()).filter(|cwd| !shell::split_root(cwd).0.is_empty()),
            home: home.as_deref(),
            temp: temp.as_deref(),
            workspace: workspace.as_deref(),
            wrappers,
            ..Context::default()
        };
        let mut unwrapped = Vec::new();
        let shell::Analysis { parts, mut gaps } = match &call.action {
            Action::Shell { command, dialect } => {
                context.dialect = *dialect;
                let mut analysis = shell::analyse(command, &context);
                unwrapped = hidden_by_wrappers(command, &mut context, &mut analysis);
                analysis
            }
            _ => tool_part(call, &context),
        };
        let mut resolver = Resolver::new(&context);
        let is_search = matches!(call.action, Action::Read { .. });
        let mut subject = |mut part: Part, needs_no_allow| {
            let paths = resolver.resolve_all(std::mem::take(&mut part.paths), is_search);
            Subject { part, paths, host: String::new(), needs_no_allow }
        };
        let mut subjects: Vec<_> = parts.into_iter().map(|part| subject(part, false)).collect();
        subjects.extend(unwrapped.into_iter().map(|part| subject(part, true)));
        if let (Action::Fetch { urls }, Some(whole)) = (&call.action, subjects.first_mut()) {
            let mut hosts: BTreeSet<_> = urls.iter().map(|url| document::host_of(url)).collect();
            whole.host = hosts.pop_first().unwrap_or_default();
            gaps.extend((hosts.len() >= shell::MAX_PARTS).then_some(Gap::TooLarge));
            subjects.extend(
                hosts
                    .into_iter()
                    .take(shell::MAX_PARTS)
                    .map(|host| Subject { host, ..Subject::default() }),
            );
        }
        gaps.extend(resolver.is_spent().then_some(Gap::TooLarge));
        Self { subjects, gaps }
    }
}

/// The parts that there would be without the tenant's wrappers. Naming `git` as one must not hide what git does.
fn hidden_by_wrappers(
    command: &str,
    context: &mut Context,
    analysis: &mut shell::Analysis,
) -> Vec<Part> {
    let custom = std::mem::take(&mut context.wrappers);
    let mut names =
        analysis.parts.iter().flat_map(|part| part.wrappers.iter().chain([&part.program]));
    if !names.any(|name| custom.iter().any(|wrapper| wrapper.program == *name)) {
        return Vec::new();
    }
    let plain = shell::analyse(command, context);
    analysis.gaps.extend(plain.gaps);
    let seen: BTreeSet<_> =
        analysis.parts.iter().map(|part| (&part.argv, &part.cwd, part.paths.len())).collect();
    plain
        .parts
        .into_iter()
        .filter(|part| !seen.contains(&(&part.argv, &part.cwd, part.paths.len())))
        .collect()
}

/// The one part of a tool that is not a shell.
fn tool_part(call: &ToolCall, context: &Context) -> shell::Analysis {
    const MAX_FILES: usize = 20_000;
    const MAX_PATH_BYTES: usize = 32 * 1024;
    let (named, detail): (Vec<(&str, Access)>, _) = match &call.action {
        Action::Read { paths } => {
            (paths.iter().map(|path| (path.as_str(), Access::Read)).collect(), None)
        }
        Action::Write { edits } => {
            let access = |edit: &Edit| {
                if matches!(edit, Edit::Delete { .. }) { Access::Delete } else { Access::Write }
            };
            (edits.iter().map(|edit| (edit.path(), access(edit))).collect(), None)
        }
        Action::Fetch { urls } => (
            urls.iter()
                .filter(|url| file_of(url).is_some())
                .map(|url| (url.as_str(), Access::Read))
                .collect(),
            urls.first().map(String::as_str),
        ),
        Action::Mcp { .. } => (path_parameters(&call.parameters), None),
        Action::Shell { .. } | Action::Other { .. } => (Vec::new(), None),
    };
    let (mut paths, mut gaps) = (Vec::new(), Vec::new());
    let mut size = 0;
    for (word, access) in &named {
        if paths.len() >= MAX_FILES
            || word.len() > MAX_PATH_BYTES
            || size > shell::MAX_COMMAND_BYTES * 4
        {
            gaps = vec![Gap::TooLarge];
            continue;
        }
        let mut locations =
            vec![Location::of_file(&file_of(word).unwrap_or_else(|| (*word).to_owned()), context)];
        // A search's pattern cannot be told from a file that has such characters in its name.
        if matches!(call.action, Action::Read { .. }) && word.contains(['*', '?', '[', '{']) {
            locations.extend(Location::of_search(word, context));
        }
        size += locations.len() * word.len();
        let path = |location| PathUse {
            word: (*word).to_owned(),
            location,
            access: *access,
            recursive: false,
        };
        paths.extend(locations.into_iter().map(path));
    }
    let shown = detail
        .into_iter()
        .chain(named.iter().take(8).map(|(word, _)| *word).filter(|_| detail.is_none()));
    let text = [call.tool_name.as_str()].into_iter().chain(shown).collect::<Vec<_>>().join(" ");
    let part = Part { text, cwd: context.cwd.map(str::to_owned), paths, ..Part::default() };
    shell::Analysis { parts: vec![part], gaps }
}

/// The path in a `file:` URL.
fn file_of(url: &str) -> Option<String> {
    let rest = url.get(5..).filter(|_| url[..5].eq_ignore_ascii_case("file:"))?;
    let path = rest.strip_prefix("//").map_or(Some(rest), |rest| rest.get(rest.find('/')?..))?;
    let path = percent_decoded(path.split(['?', '#']).next()?);
    let on_drive = path.strip_prefix('/').filter(|rest| shell::split_root(rest).0.len() == 3);
    Some(on_drive.unwrap_or(&path).to_owned())
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The arguments of an MCP tool that name files. What it does with them is not known.
fn path_parameters(parameters: &serde_json::Value) -> Vec<(&str, Access)> {
    const KEYS: [&str; 14] = [
        "path",
        "paths",
        "file",
        "files",
        "filepath",
        "file_path",
        "filename",
        "relative_path",
        "absolute_path",
        "source",
        "destination",
        "directory",
        "uri",
        "url",
    ];
    let fields = parameters.as_object().into_iter().flatten();
    let named = fields.filter(|(key, _)| KEYS.iter().any(|known| key.eq_ignore_ascii_case(known)));
    let values = named
        .flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let is_path = |text: &&str| {
        !text.is_empty()
            && text.len() <= 4096
            && !text.contains('\n')
            && (!text.contains("://") || file_of(text).is_some())
    };
    values
        .filter_map(serde_json::Value::as_str)
        .filter(is_path)
        .map(|path| (path, Access::Other))
        .collect()
}
