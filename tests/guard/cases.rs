//! Model-labelled commands, each with the decision it must get.

use tempa::config::Decision;
use tempa::shell::Dialect;

use crate::support::{lines, starter, verdict};

/// Each line is `pass`, `ask`, `deny` or `gap` (an ask because it cannot be analysed), then a command.
fn check(file: &str, dialect: Dialect) {
    let mut wrong = Vec::new();
    for line in lines(file) {
        let (expected, command) = line.split_once(' ').unwrap();
        let verdict = verdict(command.trim_start(), dialect);
        let found = match verdict.decision() {
            Decision::Allow => "pass",
            Decision::Ask if verdict.rules().iter().any(|rule| rule.ends_with("unanalysed")) => {
                "gap"
            }
            Decision::Ask => "ask",
            Decision::Deny => "deny",
        };
        if found != expected {
            wrong.push(format!("{line:?}\n    got {found}: {:.110}", verdict.reason()));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn the_starter_has_no_issues_and_its_examples_hold() {
    let checked = starter();
    assert_eq!(checked.issues, []);
    assert!(checked.tests.len() > 100);
}

#[test]
fn each_rule_holds_however_the_command_is_spelled() {
    check(include_str!("cases/rules.txt"), Dialect::Posix);
}

#[test]
fn commands_are_found_wherever_a_shell_would_run_them() {
    check(include_str!("cases/shell.txt"), Dialect::Posix);
}

#[test]
fn a_windows_line_ending_hides_no_option() {
    assert_eq!(verdict("ls\r\ngit reset --hard\r\n", Dialect::Posix).decision(), Decision::Ask);
}

#[test]
fn inline_code_is_judged_by_what_it_does() {
    check(include_str!("cases/inline.txt"), Dialect::Posix);
}

#[test]
fn plain_powershell_is_decided() {
    check(include_str!("cases/powershell.txt"), Dialect::PowerShell);
}

#[test]
fn plain_cmd_is_decided() {
    check(include_str!("cases/cmd.txt"), Dialect::Cmd);
}

#[test]
fn at_most_one_everyday_command_in_a_hundred_is_interrupted() {
    let commands: Vec<String> = lines(include_str!("cases/everyday.txt")).collect();
    let is_stopped =
        |command: &&String| verdict(command, Dialect::Posix).decision() != Decision::Allow;
    let stopped: Vec<_> = commands.iter().filter(is_stopped).collect();
    assert!(stopped.len() * 100 <= commands.len(), "of {}: {stopped:#?}", commands.len());
}
