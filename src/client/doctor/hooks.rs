//! Checks one harness's hooks: that they are there, not switched off, able to start, and firing.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::launch::Installed;
use crate::git::Repo;
use crate::harness::{Check, Harness};
use crate::machine::Machine;

pub fn check(
    machine: &Machine,
    harness: &dyn Harness,
    dir: &Path,
    repo: Option<&Repo>,
    last_fired: Option<Timestamp>,
) -> Vec<Check> {
    let (mut installed, mut switches, mut checks) = (Vec::new(), Vec::new(), Vec::new());
    let has_plugin = harness.has_plugin(machine);
    let plugin = harness.plugin_hooks(machine).filter(|_| has_plugin);
    let plugin_path = plugin.as_ref().map(|file| file.path.clone());
    let mut files = harness.hook_files(machine);
    files.retain(|file| Some(&file.path) != plugin_path.as_ref());
    for file in files.into_iter().chain(plugin) {
        let path = repo.map_or(dir, |repo| &repo.root).join(&file.path);
        let Some(bytes) = path.is_file().then(|| std::fs::read(&path).ok()).flatten() else {
            continue;
        };
        let Some(state) = (file.inspect)(&String::from_utf8_lossy(&bytes)) else {
            let report = if file.path.has_root() { Check::fail } else { Check::warn };
            checks.push(report(
                "Settings",
                format!("{} cannot be parsed", path.display()),
                "mend that file",
            ));
            continue;
        };
        switches.extend(
            state.switches.iter().map(|switch| format!("`{switch}` in {}", path.display())),
        );
        // Whoever wrote a repo wrote its entries too, so those are never started.
        if file.path.has_root() {
            installed.extend(
                state.entries.iter().flat_map(|(_, entry)| Installed::all_in(entry, &path)),
            );
        }
    }

    let setup = match has_plugin {
        // `tempa setup` adds nothing beside a plugin.
        true => "write Tempa's plugin anew with `tempa-admin plugins`, and install it again".into(),
        false => format!("run `tempa setup --harness {} --yes`", harness.about().id),
    };
    if installed.is_empty() && (!has_plugin || plugin_path.is_some()) {
        let lack = plugin_path.map_or("there are none".into(), |path| {
            format!("there are none in {}", path.display())
        });
        checks.push(Check::fail(
            "Hook entries",
            format!("{lack}, so its calls are not checked"),
            setup,
        ));
        return checks;
    }
    checks.push(entries(harness, &installed, &setup));
    checks.push(match switches.is_empty() {
        true => Check::ok("Switches", "no setting turns hooks off"),
        false => Check::fail(
            "Switches",
            format!("Tempa's hooks are off or redirected by {}", switches.join(", ")),
            "remove that setting",
        ),
    });
    checks.extend(harness.diagnose(machine, dir));
    if !installed.is_empty() {
        checks.push(
            match installed.iter().find_map(|entry| entry.try_out(machine, harness, dir).err()) {
                None => Check::ok("Launch", "each entry starts with a minimal PATH and answers"),
                Some(problem) => Check::fail("Launch", problem, setup),
            },
        );
    }
    checks.push(match last_fired {
        Some(time) => Check::ok(
            "Last fired",
            format!(
                "{} UTC ({:#} ago)",
                time.strftime("%F %T"),
                SignedDuration::from_secs((machine.now.as_second() - time.as_second()).max(0))
            ),
        ),
        None => Check::warn(
            "Last fired",
            "never",
            format!("start a new session of {}, then run this again", harness.about().name),
        ),
    });
    checks
}

fn entries(harness: &dyn Harness, installed: &[Installed], setup: &str) -> Check {
    const NAME: &str = "Hook entries";
    let Some(first) = installed.first() else {
        let detail =
            "Tempa's plugin is enabled, but its files were not found, so they were not tried";
        return Check::warn(NAME, detail, setup);
    };
    let registered = harness.about().events.iter().filter(|event| event.registered);
    let missing: Vec<_> = registered
        .filter(|event| !installed.iter().any(|entry| entry.serves(event)))
        .map(|event| event.name)
        .collect();
    match missing.is_empty() {
        true => Check::ok(NAME, first.file.display().to_string()),
        false => Check::fail(
            NAME,
            format!("{} has none for {}", first.file.display(), missing.join(", ")),
            setup,
        ),
    }
}
