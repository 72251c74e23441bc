//! What one call means for its task's risk tier.

use super::input::{Place, Subject, TouchedPath};
use super::permissions::{command_matches, path_matches};
use super::{Action, Places, ToolCall};
use crate::config::Tiers;
use crate::shell::{Access, Part, listed};
use crate::work::Step;

/// With one of these a test runner runs no test, and another program changes nothing.
const IDLE_FLAGS: &str = "-h --help --version -list --list --listTests --list-tests --no-run --dry-run --co --collect-only \
    -DskipTests -DskipTests=true -Dmaven.test.skip -Dmaven.test.skip=true";
/// Each costs a pass over the command.
const MAX_QUOTED: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TierSigns {
    /// It changes a file of the workspace that is neither Markdown nor a log.
    pub edits: bool,
    /// The pattern of the first risky path that it changes.
    pub risky: Option<String>,
    pub check: Option<CheckRun>,
    /// It runs `tempa tier`.
    pub looks: bool,
    /// The tiers that it would set.
    pub sets: Vec<u8>,
    /// The tenant's list of checks, to tell the agent.
    pub checks: Vec<String>,
    /// Nothing may be held up.
    pub observes: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckRun {
    /// The same for each run of this check, whatever its arguments.
    pub name: String,
    /// The checks before it in the same call, which have passed if it has.
    pub earlier: Vec<String>,
    /// Whether the call's exit status is the check's.
    pub shows_status: bool,
    /// Whether the same call goes on to edit.
    pub edits_later: bool,
}

pub fn signs(tiers: &Tiers, call: &ToolCall, subjects: &[Subject], places: &Places) -> TierSigns {
    let mut signs =
        TierSigns { checks: tiers.checks.clone(), observes: tiers.observe, ..TierSigns::default() };
    let mut last_check = None;
    for Subject { part, paths, .. } in subjects {
        let changed =
            || paths.iter().filter(|path| matches!(path.access, Access::Write | Access::Delete));
        let is_risky = |pattern: &&String| {
            changed().any(|path| path.place != Place::Temp && path_matches(pattern, path, places))
        };
        signs.risky = signs.risky.or_else(|| tiers.risky_paths.iter().find(is_risky).cloned());
        let edits = applies_patch(part) || (part.program != "mkdir" && changed().any(needs_check));
        signs.edits |= edits;
        let Action::Shell { command, .. } = &call.action else { continue };
        if let Some(name) = check_name(tiers, part) {
            let earlier = signs.check.take().map_or_else(Vec::new, |mut last| {
                if !last.earlier.contains(&last.name) {
                    last.earlier.push(last.name);
                }
                last.earlier
            });
            last_check = Some((command, part));
            signs.check = Some(CheckRun { name, earlier, shows_status: false, edits_later: false });
        } else if let Some(check) = &mut signs.check {
            check.edits_later |= edits;
        }
        if part.program == "tempa" && part.argv.get(1).is_some_and(|word| word == "tier") {
            signs.looks = true;
            let mut given = part.argv.iter().skip_while(|word| *word != "set");
            let tier = given.find_map(|word| word.parse::<u8>().ok());
            signs.sets.extend(tier.filter(|_| !is_idle(part)));
        }
    }
    if let (Some(check), Some((command, part))) = (&mut signs.check, last_check) {
        check.shows_status = shows_status(&without_quoted(command, &part.argv));
    }
    signs
}

fn needs_check(path: &TouchedPath) -> bool {
    let name = path.name().to_lowercase();
    path.place == Place::Workspace && !name.ends_with(".md") && !name.ends_with(".log")
}

/// These change files that the command does not name.
fn applies_patch(part: &Part) -> bool {
    let operand = |index: usize| part.operands.get(index).map_or("", String::as_str);
    let has = |flags| part.flags.iter().any(|flag| listed(flags, flag));
    let applies = match (part.program.as_str(), operand(0)) {
        ("git", "stash") => listed("pop apply branch", operand(1)),
        ("git", command) => listed("apply am cherry-pick revert merge rebase pull", command),
        (program, _) => program == "patch",
    };
    let only_looks = has("--check --numstat --summary --show-current-patch")
        || (operand(0) == "apply" && has("--stat"));
    applies && !is_idle(part) && (!only_looks || has("--apply"))
}

fn is_idle(part: &Part) -> bool {
    // `flags` has nothing from behind `--`.
    part.flags.iter().chain(&part.argv).any(|word| listed(IDLE_FLAGS, word))
}

fn check_name(tiers: &Tiers, part: &Part) -> Option<String> {
    if is_idle(part) {
        return None;
    }
    if tiers.checks.is_empty() {
        return (Step::of_command(part) == Some(Step::Test)).then(|| part.program.clone());
    }
    let matches = |check: &&String| match check.contains('*') {
        true => command_matches(check, part),
        false => command_matches(&format!("{check}:*"), part),
    };
    tiers.checks.iter().find(matches).cloned()
}

/// A check's own arguments are no script, as in `go test -run 'A|B'`.
fn without_quoted(command: &str, arguments: &[String]) -> String {
    let has_signs = |word: &&String| word.contains([';', '&', '|', '!']);
    arguments.iter().filter(has_signs).take(MAX_QUOTED).fold(command.to_owned(), |rest, word| {
        rest.replace(&format!("'{word}'"), "_").replace(&format!("\"{word}\""), "_")
    })
}

/// What follows a first `set -o pipefail` or `set -euo pipefail`.
fn after_pipefail(command: &str) -> Option<&str> {
    let (letters, rest) = command.strip_prefix("set -")?.split_once("o pipefail")?;
    letters.chars().all(|c| "eux".contains(c)).then(|| rest.trim_start_matches([' ', ';', '\n']))
}

/// Only `&&` is sure to pass a failure on, and a pipe under `pipefail`. Quoted text counts too, since it may be a script.
fn shows_status(command: &str) -> bool {
    let mut command = command.trim();
    while let Some((_, rest)) = command.strip_prefix('#').and_then(|text| text.split_once('\n')) {
        command = rest.trim_start();
    }
    let piped = after_pipefail(command);
    let rest = ["&&", ">&", "&>", "\\\n"]
        .into_iter()
        .fold(piped.unwrap_or(command).to_owned(), |rest, harmless| rest.replace(harmless, " "));
    let hides = |sign: &&str| rest.contains(sign) && (*sign != "|" || piped.is_none());
    ![";", "&", "\n", "|", "||", "!", "`", "$(", "<("].iter().any(hides)
}

#[cfg(test)]
mod tests {
    use super::shows_status;

    #[test]
    fn a_status_counts_only_if_nothing_can_hide_it() {
        for command in [
            "make test",
            "cd a && make test 2>&1 >log\n",
            "set -o pipefail; make test | tail",
            "# Run them all!\nset -euo pipefail\nmake test | tail",
            "set -o pipefail && make \\\n test | tail",
        ] {
            assert!(shows_status(command), "{command}");
        }
        for command in [
            "make test | tail",
            "make test; true",
            "set -e +o pipefail; make test | tail",
            "make test &",
            "! make test",
            "echo $(make test)",
            "make test\necho",
            "sh -c 'make test || :'",
            "set -o pipefail; make test || true",
        ] {
            assert!(!shows_status(command), "{command}");
        }
    }
}
