//! What scripts and shells rely on: the commands' flags, completions and man pages.

use crate::support::{ADMIN, Laptop, TEMPA, find_program};

/// Each command that is promised to scripts, with its flags.
const PROMISED: &str = "
    login --endpoint --tenant --default
    status --offline
    sync --repo --endpoint --tenant --harness
    mcp --harness
    otel-headers --harness
    otel-env --harness --pid
    setup --yes --harness
    doctor --repo
    copilot cloud-agent enable --repo --base --branch --cli --no-push
    policy parse --repo
    policy check --repo
    work --repo
    work start --title --repo
    work stop --repo
    work step --repo
    audit verify --strict --head
    attest --no-training --withdraw
    lockdown copilot --tempa-path --tempa-path-windows --out --strict-marketplaces --only-tempa-mcp --otel-endpoint --no-telemetry
    lockdown codex --tempa-path --tempa-path-windows --out --strict-marketplaces --only-tempa-mcp
    lockdown gemini --tempa-path --tempa-path-windows --out --only-tempa-mcp --strict-extensions
    lockdown antigravity --tempa-path --tempa-path-windows --out --allow-mcp
    config validate --endpoint --tenant
    config diff --endpoint --tenant
    config push --draft --title --endpoint --tenant
    config token create --name --days
    config token list
    config token revoke
    library publish --partner --endpoint --tenant --visibility --forbid
    clean --repo --all --dry-run
    logout --endpoint --tenant";

#[test]
fn every_promised_command_has_its_flags() {
    let laptop = Laptop::new();
    for line in PROMISED.trim().lines() {
        let (flags, mut words): (Vec<_>, Vec<_>) =
            line.split_whitespace().partition(|word| word.starts_with("--"));
        words.push("--help");
        let help = laptop.tempa(&words).success().stdout;
        let listed = Vec::from_iter(help.lines().filter_map(|line| {
            line.split_whitespace().take(2).find(|word| word.starts_with("--"))
        }));
        for flag in flags {
            assert!(listed.contains(&flag), "tempa {} lacks {flag}:\n{help}", words.join(" "));
        }
    }
}

#[test]
fn each_shell_gets_completions_and_each_command_a_man_page() {
    let laptop = Laptop::new();
    for (binary, page, flag) in
        [(TEMPA, "tempa-sync.1", "dry-run"), (ADMIN, "tempa-admin-config-push.1", "draft")]
    {
        let run = |words: &[&str]| laptop.run(&mut laptop.command(binary, words));
        for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
            assert!(run(&["completions", shell]).success().stdout.contains(flag), "{shell}");
        }
        assert_eq!(run(&["completions", "csh"]).code, 2);
        run(&["man-pages", "man/man1"]).success();
        assert!(laptop.read(&format!("man/man1/{page}")).replace('\\', "").contains(flag));
    }
}

#[test]
fn bash_completes_below_a_subcommand() {
    let laptop = Laptop::new();
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=("$@") COMP_CWORD=3
        "_${1//-/__}" "$1" "$4" "$3"
        echo "${COMPREPLY[*]}""#;
    for (binary, typed, wanted) in [
        (TEMPA, "tempa policy check --exp", "--explain"),
        (ADMIN, "tempa-admin config push --dra", "--draft"),
    ] {
        let mut bash = laptop.command(find_program("bash"), &["-c", script, binary]);
        assert_eq!(laptop.run(bash.args(typed.split(' '))).success().stdout.trim(), wanted);
    }
}
