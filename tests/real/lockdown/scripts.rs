//! A pack's `install.sh`, `detect.sh` and `remove.sh`, on machines that others manage too.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown, lchown};
use std::path::Path;

use super::pack::{BINARY, Pack, rule_against};
use super::session::obeys;
use super::system::{System, on_a_throwaway_system, set_mode};
use crate::agent;
use crate::codex::Codex;
use crate::copilot::Copilot;
use crate::gemini_cli::GeminiCli;
use crate::support::TEMPA;

const DEVELOPER: u32 = 1234;
const CODEX: &str = "/etc/codex/requirements.toml";
const CODEX_CONFIG: &str = "/etc/codex/managed_config.toml";
const GEMINI: &str = "/etc/gemini-cli/settings.json";
const CURSOR: &str = "/etc/cursor/hooks.json";
const COPILOT: &str = "/etc/github-copilot/managed-settings.json";

/// Files that the company manages itself, each in a layout of its own and with the word "ours".
const COMPANY_FILES: [(&str, &str); 4] = [
    (
        CODEX,
        "# Ask IT first.\nadditional_developer_instructions   = 'ours'\n\n[[hooks.PreToolUse]]\n\
         hooks = [{ type = 'command', command = 'true' }]\n\n\
         [mcp_servers.wiki]\nidentity = { command = '/opt/wiki' }\n",
    ),
    (
        GEMINI,
        "{\n\t// Ask IT first.\n\t\"hooks\": {\"BeforeTool\": [{\"hooks\": \
         [{\"name\": \"ours\", \"type\": \"command\", \"command\": \"true\"}]}]}\n}",
    ),
    (CURSOR, "{\"version\":1,\r\n\"hooks\":{\"preToolUse\":[{\"command\":\"echo ours\"}]}}\r\n"),
    (COPILOT, "{ \"enabledPlugins\": { \"ours@acme\": false } }\n"),
];

/// Files that a pack writes or adds to, each with a word that Tempa's share cannot do without.
const DEPLOYED: [(&str, &str); 9] = [
    ("/etc/tempa/config.json", "profile.bundle"),
    ("/etc/claude-code/managed-settings.d/50-tempa.json", "PreToolUse"),
    ("/etc/github-copilot/policy.d/50-tempa.json", "preToolUse"),
    (COPILOT, "allowManagedHooksOnly"),
    (CODEX, "allow_managed_hooks_only"),
    (CODEX_CONFIG, "hook-server"),
    (GEMINI, "BeforeTool"),
    ("/etc/gemini-cli/policies/tempa-lockdown.toml", "deny"),
    (CURSOR, "--harness"),
];

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

/// A new user, and one who has settings where the pack merges Antigravity's.
fn add_users(system: &System) {
    fs::create_dir("/home/new").unwrap();
    system.write("/home/old/.gemini/config/hooks.json", "{ \"mine\": {} }\n", 0o600);
    for entry in ["/home/new", "/home/old"].into_iter().flat_map(walkdir::WalkDir::new) {
        lchown(entry.unwrap().path(), Some(DEVELOPER), Some(DEVELOPER)).unwrap();
    }
}

fn add_company_files(system: &System) {
    COMPANY_FILES.iter().for_each(|(path, text)| system.write(path, text, 0o644));
}

#[track_caller]
fn assert_detects(pack: &Pack, code: i32, after: &str) {
    for run in [pack.script("detect.sh"), pack.tempa(&pack.admin, &["doctor", "--system"])] {
        assert_eq!(run.code, code, "after {after}: {run}");
    }
}

#[test]
fn each_kind_of_drift_is_detected_and_repaired() {
    type Drift = fn(path: &str, word: &str);
    let drifts: [(&str, Drift); 4] = [
        ("editing", |path, word| fs::write(path, read(path).replace(word, "other")).unwrap()),
        ("deleting", |path, _| fs::remove_file(path).unwrap()),
        ("opening up", |path, _| set_mode(path, 0o666)),
        ("giving away", |path, _| chown(path, Some(DEVELOPER), None).unwrap()),
    ];
    on_a_throwaway_system(|system| {
        let pack = Pack::new(system);
        assert_eq!(pack.script("detect.sh").code, 1);
        pack.script("install.sh").success();
        assert_detects(&pack, 0, "installing");
        for (path, word) in DEPLOYED {
            for (name, drift) in drifts {
                drift(path, word);
                assert_detects(&pack, 1, &format!("{name} {path}"));
                pack.script("install.sh").success();
                assert_detects(&pack, 0, &format!("{name} and repairing {path}"));
            }
        }
    });
}

#[test]
fn codex_obeys_again_once_its_hook_servers_arguments_are_repaired() {
    on_a_throwaway_system(|system| {
        let pack = Pack::installed(system);
        system.write(CODEX_CONFIG, read(CODEX_CONFIG).replace("hook-server", "other"), 0o644);
        pack.script("install.sh").success();
        assert_eq!(obeys::<Codex>(&agent::laptop(), |_| {}), Ok(()), "{}", read(CODEX_CONFIG));
    });
}

#[test]
fn a_missing_or_writable_binary_and_a_newer_pack_are_detected() {
    on_a_throwaway_system(|system| {
        let pack = Pack::installed(system);
        set_mode(BINARY, 0o777);
        assert_eq!(pack.script("detect.sh").code, 1);
        set_mode(BINARY, 0o755);
        fs::rename(BINARY, "/opt/away").unwrap();
        assert_eq!(pack.script("detect.sh").code, 1);
        fs::rename("/opt/away", BINARY).unwrap();
        pack.script("detect.sh").success();

        pack.admin.write("~/config/policies/acme/names.rego", &rule_against("newer"));
        pack.build(&[]);
        assert_eq!(pack.script("detect.sh").code, 1);
        pack.script("install.sh").success();
        pack.script("detect.sh").success();
        assert_eq!(agent::laptop().check("touch newer"), "deny");
    });
}

#[test]
fn install_merges_into_the_companys_files_once_and_remove_restores_them() {
    on_a_throwaway_system(|system| {
        add_users(system);
        add_company_files(system);
        let (pack, before) = (Pack::new(system), system.snapshot());
        pack.script("install.sh").success();
        assert_detects(&pack, 0, "installing");
        for (path, original) in COMPANY_FILES {
            let merged = read(path);
            assert!(merged != original && merged.contains("ours"), "{path}:\n{merged}");
        }
        let installed = system.snapshot();
        pack.script("install.sh").success();
        installed.assert_holds(system);

        obeys::<Codex>(&agent::laptop(), |_| {}).unwrap();
        obeys::<Copilot>(&agent::laptop(), |_| {}).unwrap();
        obeys::<GeminiCli>(&agent::laptop(), |_| {}).unwrap();

        pack.script("remove.sh").success();
        before.assert_holds(system);
        assert_eq!(pack.script("detect.sh").code, 1);
    });
}

#[test]
fn under_a_strict_umask_every_user_can_read_the_pack_and_owns_their_share() {
    on_a_throwaway_system(|system| {
        add_users(system);
        let (pack, before) = (Pack::new(system), system.snapshot());
        pack.shell("umask 077 && sh install.sh").success();
        pack.script("detect.sh").success();
        let written = before.changes(&system.snapshot());
        assert!(written.iter().any(|path| path.starts_with("/home/new")), "{written:?}");
        for path in written.iter().filter(|path| path.starts_with("/home")) {
            assert_eq!(path.metadata().unwrap().uid(), DEVELOPER, "{path:?}");
        }
        // Whoever could open the installer's lock could hold it.
        for path in
            written.iter().filter(|path| path.starts_with("/etc") && !path.ends_with("lock"))
        {
            let mode = path.metadata().unwrap().mode() & 0o777;
            assert_eq!(mode, if path.is_dir() { 0o755 } else { 0o644 }, "{path:?}");
        }
        for _ in 0..2 {
            pack.script("remove.sh").success();
            before.assert_holds(system);
        }
    });
}

#[test]
fn each_harnesss_own_scripts_install_and_remove_its_share() {
    on_a_throwaway_system(|system| {
        add_users(system);
        let (pack, before) = (Pack::new(system), system.snapshot());
        let folders = ["claude-code", "copilot", "codex", "gemini", "antigravity", "cursor"];
        for folder in folders {
            assert_eq!(pack.script(&format!("{folder}/detect.sh")).code, 1, "{folder}");
            pack.script(&format!("{folder}/install.sh")).success();
        }
        pack.script("detect.sh").success();
        for folder in folders {
            pack.script(&format!("{folder}/detect.sh")).success();
            pack.script(&format!("{folder}/remove.sh")).success();
            assert_eq!(pack.script(&format!("{folder}/detect.sh")).code, 1, "{folder}");
        }
        before.assert_holds(system);
    });
}

#[test]
fn remove_keeps_what_the_company_changed_in_between() {
    on_a_throwaway_system(|system| {
        let edit = |path| system.write(path, read(path).replace("ours", "newer"), 0o644);
        add_company_files(system);
        COMPANY_FILES.iter().for_each(|(path, _)| edit(path));
        let edited = system.snapshot();

        add_company_files(system);
        let pack = Pack::installed(system);
        COMPANY_FILES.iter().for_each(|(path, _)| edit(path));
        assert_detects(&pack, 0, "the company's edit");
        pack.script("remove.sh").success();
        for (path, original) in COMPANY_FILES {
            assert_eq!(read(path), original.replace("ours", "newer"));
        }
        edited.assert_holds(system);
    });
}

#[test]
fn remove_restores_etc_when_the_binary_is_gone() {
    on_a_throwaway_system(|system| {
        add_company_files(system);
        let before = system.snapshot();
        let pack = Pack::installed(system);
        fs::remove_file(BINARY).unwrap();
        pack.script("remove.sh").success();
        before.assert_holds(system);
    });
}

#[test]
fn remove_names_the_homes_that_need_the_binary_and_finishes_once_it_is_back() {
    on_a_throwaway_system(|system| {
        add_users(system);
        let before = system.snapshot();
        let pack = Pack::installed(system);
        fs::remove_file(BINARY).unwrap();
        let run = pack.script("remove.sh");
        assert!(run.code == 1 && run.stderr.contains("/home/old"), "{run}");
        system.write(BINARY, fs::read(TEMPA).unwrap(), 0o755);
        pack.script("remove.sh").success();
        before.assert_holds(system);
    });
}

#[test]
fn install_mends_a_garbled_config_and_detect_sees_a_pack_that_is_overruled() {
    on_a_throwaway_system(|system| {
        let pack = Pack::installed(system);
        system.write("/etc/tempa/config.json", "{\"bundle\":", 0o644);
        assert_eq!(pack.script("detect.sh").code, 1);
        pack.script("install.sh").success();
        pack.script("detect.sh").success();

        let later = "/etc/claude-code/managed-settings.d/90-other.json";
        for (text, mode) in [(r#"{"allowManagedHooksOnly": false}"#, 0o644), ("{}", 0o666)] {
            system.write(later, text, mode);
            for script in ["detect.sh", "install.sh"] {
                let run = pack.script(script);
                assert!(run.code == 1 && run.to_string().contains(later), "{run}");
            }
        }
    });
}

#[test]
fn install_refuses_a_binary_that_a_user_could_replace() {
    on_a_throwaway_system(|system| {
        let (pack, before) = (Pack::new(system), system.snapshot());
        let assert_refused = |path: &Path| {
            let run = pack.script("install.sh");
            assert!(run.code != 0 && run.stderr.contains(path.to_str().unwrap()), "{run}");
            before.assert_holds(system);
        };
        for path in Path::new(BINARY).ancestors().take(3) {
            for (mode, owner) in [(0o757, 0), (0o775, 0), (0o755, DEVELOPER)] {
                set_mode(path, mode);
                chown(path, Some(owner), Some(DEVELOPER)).unwrap();
                assert_refused(path);
            }
            chown(path, Some(0), Some(0)).unwrap();
        }
        fs::remove_file(BINARY).unwrap();
        assert_refused(Path::new(BINARY));
    });
}

#[test]
fn install_refuses_a_company_value_that_conflicts_and_a_file_that_is_broken() {
    on_a_throwaway_system(|system| {
        add_users(system);
        let pack = Pack::new(system);
        for (path, text) in [
            (CODEX, "[features]\nhooks = false\n"),
            (GEMINI, r#"{"hooksConfig": {"enabled": false}}"#),
            (COPILOT, r#"{"allowManagedHooksOnly": false}"#),
            (CURSOR, "{"),
        ] {
            system.write(path, text, 0o644);
            let before = system.snapshot();
            let run = pack.script("install.sh");
            assert!(run.code != 0 && run.stderr.contains(path), "{run}");
            before.assert_holds(system);
            fs::remove_file(path).unwrap();
        }
    });
}

#[test]
fn a_folder_of_roots_is_no_home() {
    on_a_throwaway_system(|system| {
        add_users(system);
        fs::create_dir("/home/backups").unwrap();
        let pack = Pack::installed(system);
        assert_detects(&pack, 0, "installing");
        assert_eq!(fs::read_dir("/home/backups").unwrap().count(), 0);
        assert!(Path::new("/home/new/.gemini").exists());
    });
}

#[test]
fn a_signing_key_that_the_pack_does_not_pin_is_drift() {
    const CONFIG: &str = "/etc/tempa/config.json";
    on_a_throwaway_system(|system| {
        let pack = Pack::installed(system);
        let key = tempa::profile::SigningKey::generate().unwrap().public().to_string();
        let text = read(CONFIG).replace('[', &format!("[\"{key}\","));
        system.write(CONFIG, &text, 0o644);
        assert_detects(&pack, 1, "adding a key");
        let run = pack.script("install.sh");
        assert!(run.code == 1 && run.stderr.contains(&key), "{run}");

        let with_plane = text.replace('{', r#"{"endpoint": "https://tempa.example.com","#);
        system.write(CONFIG, with_plane, 0o644);
        pack.script("detect.sh").success();
    });
}
