//! Matches a profile's `permissions` rules, the same way in every harness.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::input::{Subject, TouchedPath, real_path};
use super::{Action, Finding, Places, ToolCall};
use crate::config::{CommandWords, Decision, Permission, PermissionRule};
use crate::disk::ancestors;
use crate::shell::{Access, Part};

pub fn check(
    permissions: &[Permission],
    call: &ToolCall,
    subject: &Subject,
    places: &Places,
) -> Vec<Finding> {
    let applies = |permission: &&Permission| {
        PermissionRule::parse(&permission.rule)
            .is_ok_and(|rule| matches(rule, call, subject, places))
    };
    let finding = |permission: &Permission| {
        let effect = if permission.decision == Decision::Deny {
            "does not allow"
        } else {
            "wants a person to confirm"
        };
        Finding {
            rule: permission.rule.clone(),
            decision: permission.decision,
            reason: Some(format!("Your company {effect} calls that match {}.", permission.rule)),
            location: None,
            part: None,
            observed: permission.observe,
            lifts_default: permission.lifts_default,
            source: Some(permission.source()),
            exception: None,
        }
    };
    permissions.iter().filter(applies).map(finding).collect()
}

fn matches(rule: PermissionRule<'_>, call: &ToolCall, subject: &Subject, places: &Places) -> bool {
    let touches = |accesses: &[Access], pattern| {
        subject
            .paths
            .iter()
            .any(|path| accesses.contains(&path.access) && path_matches(pattern, path, places))
    };
    match (rule, &call.action) {
        (PermissionRule::Shell(pattern), Action::Shell { .. }) => {
            pattern.is_none_or(|pattern| command_matches(pattern, &subject.part))
        }
        (PermissionRule::Read(Some(pattern)), _) => touches(&[Access::Read], pattern),
        (PermissionRule::Write(Some(pattern)), _) => {
            touches(&[Access::Write, Access::Delete], pattern)
        }
        (PermissionRule::Read(None), Action::Read { .. })
        | (PermissionRule::Write(None), Action::Write { .. }) => true,
        (PermissionRule::Fetch { domain }, Action::Fetch { .. }) => {
            domain.is_none_or(|domain| host_matches(domain, &subject.host))
        }
        (
            PermissionRule::Mcp { server: wanted_server, tool: wanted_tool },
            Action::Mcp { server, tool },
        ) => {
            // Where a harness does not say which server it is, the tool's name must do.
            (wildcard(wanted_server, server) || (server.is_empty() && wanted_tool.is_some()))
                && wanted_tool.is_none_or(|wanted| wildcard(wanted, tool))
        }
        (PermissionRule::Tool { name, argument }, _) => {
            let mut values = call
                .parameters
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(_, value)| value.as_str());
            let is_subagent = |name: &str| ["Agent", "Task"].contains(&name);
            (name.eq_ignore_ascii_case(&call.tool_name.replace('_', ""))
                || (is_subagent(name) && is_subagent(&call.tool_name)))
                && argument.is_none_or(|wanted| values.any(|value| wildcard(wanted, value)))
        }
        _ => false,
    }
}

pub(super) fn command_matches(pattern: &str, part: &Part) -> bool {
    let arguments = part.argv.get(1..).unwrap_or_default();
    let Some(CommandWords { words, is_prefix }) = CommandWords::of(pattern) else {
        let pattern = pattern.replace(['"', '\''], "");
        let (pattern, line) = (
            pattern.strip_suffix(":*").map_or(pattern.clone(), |prefix| format!("{prefix} *")),
            arguments.join(" "),
        );
        let spellings = [Some(&part.program), part.argv.first()]
            .into_iter()
            .flatten()
            .map(|program| format!("{program} {line}"));
        return spellings
            .into_iter()
            .any(|line| wildcard(&pattern, line.trim_end()) || wildcard(&pattern, &(line + " ")));
    };
    let Some((program, wanted)) = words.split_first() else { return false };
    if *program != part.program && part.argv.first().is_none_or(|first| first != program) {
        return false;
    }
    let starts_with = |given: &[String], wanted: &[&str]| {
        given.len() >= wanted.len()
            && given.iter().zip(wanted).all(|(given, wanted)| given == wanted)
    };
    if !is_prefix {
        return arguments == wanted;
    }
    // `git push --force` also stands for `git -C dir push origin --force`, and `rm -rf` for `rm -f -r`.
    let (flags, operands): (Vec<_>, Vec<_>) = wanted.iter().partition(|word| word.starts_with('-'));
    let has = |flag: &str| part.flags.iter().any(|given| given == flag);
    let has_flag = |flag: &&str| {
        has(flag)
            || (flag.len() > 2
                && !flag.starts_with("--")
                && flag[1..].chars().all(|letter| has(&format!("-{letter}"))))
    };
    starts_with(arguments, wanted)
        || (starts_with(&part.operands, &operands) && flags.iter().all(has_flag))
}

/// Follows gitignore, with Claude Code's ways to name the root and the home folder.
pub(super) fn path_matches(pattern: &str, touched: &TouchedPath, places: &Places) -> bool {
    let folder = |place: &Option<std::path::PathBuf>| place.as_deref().map(real_path);
    let pattern = pattern.trim_end_matches('/');
    let (base, glob) = match (pattern.strip_prefix("//"), pattern.strip_prefix("~/")) {
        (Some(rest), _) => (Some(String::new()), rest.to_owned()),
        (_, Some(rest)) => (folder(&places.home), rest.to_owned()),
        _ if !pattern.contains('/') || pattern.starts_with("**/") => {
            // The folders above the workspace are not the project's: `build` must not match all of ~/build/app.
            let is_around = |root: &String| Path::new(&touched.path).starts_with(root);
            (
                folder(&places.workspace).filter(is_around).or(Some(String::new())),
                format!("**/{pattern}"),
            )
        }
        _ => (
            folder(&places.workspace),
            pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
        ),
    };
    let Some(base) = base else { return false };
    // What names a folder covers all that is in it.
    let whole = glob.strip_suffix("/**").unwrap_or(&glob);
    if touched.recursive && touched.access == Access::Delete {
        let literal = whole
            .split('/')
            .take_while(|name| !name.contains(['*', '?', '[', '{']))
            .collect::<Vec<_>>()
            .join("/");
        if !literal.is_empty() && touched.reach(Path::new(&format!("{base}/{literal}"))).above {
            return true;
        }
    }
    let Some(path) = touched
        .path
        .strip_prefix(&base)
        .and_then(|rest| rest.strip_prefix('/').or(base.is_empty().then_some(rest)))
    else {
        return false;
    };
    let (whole, path) = (composed(whole), composed(path));
    std::iter::once(&*path).chain(ancestors(&path)).any(|path| fast_glob::glob_match(&*whole, path))
}

/// An accent has two spellings, and macOS opens the same file for both.
fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

fn host_matches(domain: &str, host: &str) -> bool {
    let domain = domain.to_ascii_lowercase();
    wildcard(&domain, host)
        || host.strip_suffix(&domain).is_some_and(|subdomain| subdomain.ends_with('.'))
}

/// `*` stands for any text.
fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between
        .and_then(|between| {
            middle.split('*').try_fold(between, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}
