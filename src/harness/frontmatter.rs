//! Reads the frontmatter of assets, which is in Claude Code's terms, and writes each harness's.

use serde_json::Value;

use super::render::prefixed;
use crate::config::Asset;

/// More globs than this come from a pattern that nobody meant to be spelt out.
const MAX_GLOBS: usize = 1024;
/// The keys through which an agent limits its tools.
pub const TOOL_KEYS: [&str; 2] = ["tools", "disallowedTools"];
const USUAL_TOOLS: &str = "Bash Edit Glob Grep LS Read WebFetch WebSearch Write";

/// Lines of YAML, one for each key, since some harnesses read no more of YAML than that.
#[derive(Debug, Clone, Default)]
pub struct Frontmatter(pub Vec<String>);

impl Frontmatter {
    pub fn described(asset: &Asset) -> Self {
        Self::default().with("description", asset.description())
    }

    /// With the `name` and `description` that skills and agents need.
    pub fn named(asset: &Asset) -> Self {
        Self::default().with("name", prefixed(asset)).with("description", asset.description())
    }

    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        self.with_raw(&yaml(&key.into()), &yaml(&value.into()))
    }

    pub fn with_some(self, key: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// For a reader that would take quotes as part of the value.
    pub fn with_raw(mut self, key: &str, value: &str) -> Self {
        self.0.push(format!("{key}: {}", value.replace(char::is_control, " ")));
        self
    }

    /// Adds the asset's own keys, apart from those in `except`.
    pub fn with_rest(self, asset: &Asset, except: &[&str]) -> Self {
        let rest = asset.frontmatter.iter().filter(|(key, _)| !except.contains(&key.as_str()));
        rest.fold(self, |frontmatter, (key, value)| frontmatter.with(key, value.clone()))
    }
}

/// The files that a standard applies to; none means all.
pub fn globs(standard: &Asset) -> Vec<String> {
    standard
        .frontmatter
        .get("paths")
        .or_else(|| standard.frontmatter.get("applyTo"))
        .map(list)
        .unwrap_or_default()
}

/// For a harness that splits on every comma: `*.{ts,tsx}` becomes `*.ts,*.tsx`.
pub fn comma_separated(globs: &[String]) -> String {
    let (mut pending, mut done): (Vec<_>, _) = (globs.iter().rev().cloned().collect(), Vec::new());
    while let Some(glob) = pending.pop() {
        let innermost =
            glob.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match innermost {
            // Applying a standard to too many files is the safer error.
            _ if pending.len() + done.len() > MAX_GLOBS => return "**".into(),
            Some(((before, choices), after)) => {
                pending.extend(choices.rsplit(',').map(|choice| [before, choice, after].concat()))
            }
            None => done.push(glob),
        }
    }
    let mut seen = std::collections::HashSet::new();
    done.retain(|glob| seen.insert(glob.clone()));
    done.join(",")
}

/// A value that is a list, or one string with commas outside any brackets.
pub fn list(value: &Value) -> Vec<String> {
    let mut depth = 0_usize;
    let mut is_separator = |c| {
        match c {
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    match value {
        Value::Array(items) => items.iter().flat_map(list).collect(),
        Value::String(text) => text
            .split(&mut is_separator)
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect(),
        _ => Vec::new(),
    }
}

/// The tools that an agent may use, if it limits them. Other harnesses can only list what is
/// allowed, so `disallowedTools` is taken off its `tools`, or else off the usual ones.
pub fn tools(agent: &Asset) -> Option<Vec<String>> {
    let [allowed, disallowed] = TOOL_KEYS.map(|key| agent.frontmatter.get(key).map(list));
    let Some(disallowed) = disallowed.filter(|tools| !tools.is_empty()) else { return allowed };
    let whole =
        |tool: &str| tool.split('(').next().unwrap_or_default().replace("MultiEdit", "Edit");
    let mut tools = allowed.unwrap_or_else(|| USUAL_TOOLS.split(' ').map(str::to_owned).collect());
    tools.retain(|tool| !disallowed.iter().any(|other| whole(other) == whole(tool)));
    Some(tools)
}

/// A command's `argument-hint`. Unquoted, `[file]` is a list to YAML.
pub fn argument_hint(command: &Asset) -> Option<String> {
    let hint = command.frontmatter.get("argument-hint")?;
    Some(hint.as_str().map_or_else(|| format!("[{}]", list(hint).join(", ")), str::to_owned))
}

/// Bare where that is safe, and else JSON, which is YAML too.
fn yaml(value: &Value) -> String {
    let is_bare = |text: &&str| {
        text.starts_with(|c: char| c.is_alphabetic())
            && !text.ends_with(' ')
            && text.chars().all(|c| c.is_alphanumeric() || " -_.,/()';?!".contains(c))
            && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word))
    };
    value.as_str().filter(is_bare).map_or_else(|| value.to_string(), str::to_owned)
}
