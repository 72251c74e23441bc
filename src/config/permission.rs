//! Permission rules, in Claude Code's notation: `Bash(git push:*)`, `Read(./.env)`, `mcp__github`.

use super::closest;
use super::formats::{ONE_ON_EACH_LINE, check_slashes, check_typed};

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

/// Refuses a pattern that no call could ever match, since its author relies on it.
pub fn check(text: &str) -> Result<(), String> {
    const SYSTEM_FOLDERS: [&str; 8] =
        ["/etc/", "/home/", "/Users/", "/root/", "/usr/", "/var/", "/tmp/", "/opt/"];
    check_typed(text)?;
    if holds_two_rules(text) {
        return Err(ONE_ON_EACH_LINE.into());
    }
    match PermissionRule::parse(text)? {
        PermissionRule::Fetch { domain: Some(domain) } if domain.contains([' ', ',', ';']) => {
            Err("name one host, with no space: `WebFetch(domain:example.com)`".into())
        }
        PermissionRule::Mcp { .. } if text.contains([',', ';']) => Err(ONE_ON_EACH_LINE.into()),
        PermissionRule::Shell(Some(pattern)) if pattern.split_whitespace().any(|word| ["|", "||", "&&", ";", ">", ">>"].contains(&word)) => {
            Err("a rule matches one simple command at a time: write one for each command, or a Rego rule for the combination".into())
        }
        PermissionRule::Read(Some(pattern)) | PermissionRule::Write(Some(pattern)) => {
            check_slashes(pattern)?;
            if pattern.get(1..3) == Some(":/") {
                Err(format!("a path starts at the workspace: write `//{pattern}` for the drive"))
            } else if pattern.starts_with('$') {
                Err("variables are not filled in: write `~/` for the home folder, or `./` for the workspace".into())
            } else if SYSTEM_FOLDERS.iter().any(|folder| pattern.starts_with(folder)) {
                Err(format!("one `/` starts at the workspace: write `/{pattern}` for the system's folder, or `.{pattern}` for the repo's"))
            } else if [['[', ']'], ['{', '}']].iter().any(|[open, close]| pattern.matches(*open).count() != pattern.matches(*close).count()) {
                Err("close the bracket in its pattern".into())
            } else {
                Ok(())
            }
        }
        _ => Ok(()),
    }
}

fn holds_two_rules(text: &str) -> bool {
    let starts_rule = |after: &str| {
        let tool = after.trim_start_matches([' ', ',', ';', '-']).split('(').next();
        tool.is_some_and(|tool| PermissionRule::parse(tool).is_ok())
    };
    text.split(')').skip(1).any(starts_rule)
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
