//! Permission rules, in Claude Code's notation: `Bash(git push:*)`, `Read(./.env)`, `mcp__github`.

use super::closest;

/// The tools that a rule may name without a pattern, beside those that take one.
const OTHER_TOOLS: [&str; 9] = [
    "Agent",
    "Task",
    "Skill",
    "WebSearch",
    "TodoWrite",
    "Glob",
    "Grep",
    "NotebookEdit",
    "MultiEdit",
];
const PATTERN_TOOLS: [&str; 6] = ["Bash", "PowerShell", "Read", "Edit", "Write", "WebFetch"];

/// What a rule matches. A pattern of `None` stands for every call of that kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PermissionRule<'a> {
    Shell(Option<&'a str>),
    Read(Option<&'a str>),
    Write(Option<&'a str>),
    Fetch {
        domain: Option<&'a str>,
    },
    Mcp {
        server: &'a str,
        tool: Option<&'a str>,
    },
    /// Matched by the harness's own name for the tool.
    Tool {
        name: &'a str,
        argument: Option<&'a str>,
    },
}

impl<'a> PermissionRule<'a> {
    /// The error says how to mend the rule.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let form = || "write `Tool` or `Tool(pattern)`, such as `Bash(git push:*)`".to_owned();
        let (tool, pattern) = match text.split_once('(') {
            Some((tool, rest)) => (
                tool,
                Some(
                    rest.strip_suffix(')')
                        .map(str::trim)
                        .filter(|pattern| !pattern.is_empty())
                        .ok_or_else(form)?,
                ),
            ),
            None => (text, None),
        };
        if text.contains(char::is_control) || tool.is_empty() || tool.contains(char::is_whitespace)
        {
            return Err(form());
        }
        let pattern = pattern.filter(|pattern| *pattern != "*");
        match (tool, pattern) {
            ("Bash" | "PowerShell", _) => Ok(Self::Shell(pattern)),
            ("Read", _) => Ok(Self::Read(pattern)),
            ("Edit" | "Write", _) => Ok(Self::Write(pattern)),
            ("WebFetch", None) => Ok(Self::Fetch { domain: None }),
            ("WebFetch", Some(pattern)) => match pattern.strip_prefix("domain:") {
                Some(domain) if !domain.is_empty() && !domain.contains('/') => {
                    Ok(Self::Fetch { domain: Some(domain) })
                }
                _ => Err("write `WebFetch(domain:example.com)`".into()),
            },
            (_, None) if tool.len() > "mcp__".len() && tool.starts_with("mcp__") => {
                let name = &tool["mcp__".len()..];
                let (server, tool) = name
                    .split_once("__")
                    .map_or((name, None), |(server, tool)| (server, Some(tool)));
                Ok(Self::Mcp { server, tool })
            }
            _ if OTHER_TOOLS.contains(&tool) => Ok(Self::Tool { name: tool, argument: pattern }),
            _ => Err(match closest(tool, PATTERN_TOOLS.into_iter().chain(OTHER_TOOLS)) {
                Some(meant) => format!("write `{meant}`"),
                None => format!(
                    "name one of {}, {} or `mcp__server__tool`",
                    PATTERN_TOOLS.join(", "),
                    OTHER_TOOLS.join(", ")
                ),
            }),
        }
    }
}

/// A shell rule's pattern, as far as plain words can say it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandWords<'a> {
    pub words: Vec<&'a str>,
    /// More words may follow: the pattern ends in `:*` or ` *`.
    pub is_prefix: bool,
}

impl<'a> CommandWords<'a> {
    /// `None` if the pattern holds other wildcards, quoting or shell operators.
    pub fn of(pattern: &'a str) -> Option<Self> {
        let prefix = pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *"));
        let text = prefix.unwrap_or(pattern);
        let words: Vec<_> = text.split_whitespace().collect();
        let plain = !words.is_empty() && !text.contains(|c| "*?[]{}'\"\\`$;&|<>()".contains(c));
        plain.then_some(Self { words, is_prefix: prefix.is_some() })
    }
}
