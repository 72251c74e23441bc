//! Checks every bundle of a config folder and compiles its groups.

use std::collections::{BTreeMap, BTreeSet};

use super::excerpt::Excerpt;
use super::rego::{File, LIBRARY, RuleSet, is_test_file};
use super::slice::{self, Entry};
use super::{lint, vm};
use crate::config::{Issue, Location, SourceFile};

#[derive(Debug, Default)]
pub struct Compiled {
    /// A bundle that has an error, or uses a rule of one that has, is absent.
    pub bundles: BTreeMap<String, Vec<Group>>,
    pub issues: Vec<Issue>,
}

/// The rules of a bundle that can fire for some programs. The same files give the same bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// Those of [`super::group_keys`] that it runs for. No other group of the bundle has one of them.
    pub keys: Vec<String>,
    pub bytecode: Vec<u8>,
    pub source: Vec<u8>,
}

/// `files` is every `policies/<bundle>/**/*.rego`. Tests are left to [`super::run_tests`].
pub fn compile(files: &[SourceFile]) -> Compiled {
    let shipped = || files.iter().filter(|file| !is_test_file(&file.path));
    let mut set = RuleSet::read(shipped());
    let mut issues = std::mem::take(&mut set.issues);
    let folders: BTreeMap<_, _> =
        shipped().filter_map(|file| Some((File::bundle_of(&file.path)?, &file.path))).collect();
    issues.extend(same_package(&folders));

    let bundles = folders.keys().filter(|bundle| **bundle != LIBRARY);
    let bundles: Vec<_> = bundles.map(|bundle| (*bundle, slice::entries(&set, bundle))).collect();
    lint::results(&set, bundles.iter().flat_map(|(_, entries)| entries), &mut issues);
    let errors = issues.iter().filter(|issue| issue.is_error());
    let broken: BTreeSet<_> =
        errors.filter_map(|issue| File::bundle_of(&issue.at.file)).map(File::package_of).collect();

    let mut compiled = BTreeMap::new();
    for (bundle, entries) in &bundles {
        let is_sound =
            !broken.contains(&File::package_of(bundle)) && is_complete(&set, entries, &broken);
        if let Some(groups) = groups(&set, bundle, entries, is_sound, &mut issues) {
            compiled.insert((*bundle).to_owned(), groups);
        }
    }
    issues.sort();
    issues.dedup();
    Compiled { bundles: compiled, issues }
}

/// Whether everything that the entries use was read without error.
fn is_complete(set: &RuleSet, entries: &[Entry], broken: &BTreeSet<String>) -> bool {
    let is_sound = |id: usize| {
        let rule = &set.rules[id];
        !rule.path.first().is_some_and(|package| broken.contains(package))
            && rule.definitions.iter().all(|definition| !definition.branches.is_empty())
    };
    entries.iter().flat_map(|entry| &entry.bodies).all(|body| !body.is_empty())
        && set.reach(entries.iter().flat_map(Entry::branches)).into_iter().all(is_sound)
}

fn groups(
    set: &RuleSet,
    bundle: &str,
    entries: &[Entry],
    mut is_sound: bool,
    issues: &mut Vec<Issue>,
) -> Option<Vec<Group>> {
    let mut groups = Vec::new();
    for slice in slice::slice(&set.rules, entries) {
        let members: Vec<_> = slice.entries.iter().map(|entry| &entries[*entry]).collect();
        if slice.is_common() {
            issues.extend(members.iter().filter_map(|entry| lint::slow_rule(set, entry)));
        }
        if !is_sound {
            continue;
        }
        match vm::emit(&set.rules, members.iter().flat_map(|entry| entry.roots(set))) {
            Ok(bytecode) => groups.push(Group {
                keys: slice.keys,
                bytecode,
                source: Excerpt::of(set, bundle, &members).encode(),
            }),
            Err(cause) => {
                let alone =
                    members.iter().find(|entry| vm::emit(&set.rules, entry.roots(set)).is_err());
                let at = set.locate(alone.unwrap_or(&members[0]).origin);
                let fix = "split long bodies into helper rules, and have each rule test `input.call.program`";
                issues.push(Issue::error(
                    at,
                    format!("this rule, with those that run beside it, is too large: {cause}"),
                    fix,
                ));
                is_sound = false;
            }
        }
    }
    is_sound.then_some(groups)
}

/// `team-a` and `team_a` would share the package `team_a`.
fn same_package(folders: &BTreeMap<&str, &String>) -> Vec<Issue> {
    let mut owners = BTreeMap::new();
    let clash = |(bundle, file): (&&str, &&String)| {
        let other = owners.insert(File::package_of(bundle), (*bundle).to_owned())?;
        let message = format!("bundles `{other}` and `{bundle}` would share one package");
        Some(Issue::error(Location::start_of(*file), message, "rename one of the folders"))
    };
    folders.iter().filter_map(clash).collect()
}
