//! `tempa policy`: the rules' view of a command, which is never run.

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde_json::{Value, json};
use tempa::client;
use tempa::decide::{Action, Finding, ToolCall, Verdict};
use tempa::shell::Dialect;

use crate::args::RepoArg;
use crate::failure::Failure;
use crate::{machine, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide a command as the hook would
    Check {
        /// Show each part, and each rule that fired with its file and line
        #[arg(long)]
        explain: bool,
        #[command(flatten)]
        trial: Trial,
    },
    /// Print the documents that policies read, one for each part, as JSON
    Parse(Trial),
}

#[derive(clap::Args)]
pub struct Trial {
    #[command(flatten)]
    repo: RepoArg,
    /// The shell that would run it
    #[arg(long, value_enum, default_value = "bash")]
    shell: Shell,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The command in quotes, or its words after `--`
    #[arg(required = true, value_name = "COMMAND")]
    words: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Powershell,
    Cmd,
}

impl Trial {
    fn call(&self) -> Result<ToolCall, Failure> {
        let command = match &self.words[..] {
            [whole] => whole.clone(),
            words => words.iter().map(|word| tempa::quote::sh(word)).collect::<Vec<_>>().join(" "),
        };
        let dialect = match self.shell {
            Shell::Bash => Dialect::Posix,
            Shell::Powershell => Dialect::PowerShell,
            Shell::Cmd => Dialect::Cmd,
        };
        Ok(ToolCall::trial(Action::Shell { command, dialect }, self.repo.dir()?))
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Check { explain, trial } => check(&trial, explain),
            Self::Parse(trial) => parse(&trial),
        }
    }
}

fn check(trial: &Trial, explain: bool) -> Result<ExitCode, Failure> {
    let (machine, call) = (machine::machine()?, trial.call()?);
    let (verdict, config_changed) = client::check(&machine, &call)?;
    let parts = if explain { client::parse(&machine, &call)?.parts } else { Vec::new() };
    if trial.json {
        let mut report = verdict.summary();
        if !verdict.excepted.is_empty() {
            report["excepted"] = json!(verdict.excepted);
        }
        if explain {
            report["parts"] = parts.iter().map(|part| part.text.as_str()).collect();
            report["findings"] = json!(verdict.findings);
        }
        output::json(&report);
    } else {
        print_verdict(&verdict);
        let findings = |part| {
            verdict
                .findings
                .iter()
                .chain(&verdict.excepted)
                .filter(move |finding| explain && finding.part == part)
        };
        for (index, part) in parts.iter().enumerate() {
            say!("\nPart {}: {}", index + 1, part.text);
            print_facts(&json!(part.document));
            findings(Some(index)).for_each(print_finding);
            if findings(Some(index)).next().is_none() {
                say!("  no rule fired");
            }
        }
        if findings(None).next().is_some() {
            say!("\nThe command as a whole:");
            findings(None).for_each(print_finding);
        }
    }
    if config_changed {
        warn!(
            "note: the config has changed since this profile was built; `tempa sync` puts it in force"
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn print_verdict(verdict: &Verdict) {
    say!("{}: {}", verdict.decision(), verdict.reason());
    if !verdict.rules().is_empty() {
        say!("Rules: {}", verdict.rules().join(", "));
    }
    if let Some(enforced) = verdict.as_if_enforced() {
        say!("Without observe mode: {} ({})", enforced.decision(), enforced.rules().join(", "));
    }
    let exceptions = verdict.excepted.iter().filter_map(|finding| finding.exception.as_ref());
    let lines: BTreeSet<_> = exceptions
        .map(|grant| format!("{} is lifted until {}: {}", grant.rule, grant.until(), grant.reason))
        .collect();
    lines.iter().for_each(|line| say!("Exception: {line}"));
    verdict.advice.iter().for_each(|advice| say!("Guidance: {advice}"));
}

/// What rules most often test, to show why one did not fire.
fn print_facts(document: &Value) {
    let call = &document["call"];
    say!("  program {}, operands {}, flags {}", call["program"], call["operands"], call["flags"]);
    for path in
        document["paths"].as_array().into_iter().flatten().filter(|path| path["access"] != "other")
    {
        let recursive = if path["recursive"] == true { ", recursive" } else { "" };
        say!(
            "  path {}, access {}, place {}{recursive}",
            path["path"],
            path["access"],
            path["place"]
        );
    }
}

fn print_finding(finding: &Finding) {
    let place = finding
        .location
        .as_ref()
        .map(|location| format!(" at policies/{location}"))
        .unwrap_or_default();
    let id =
        if finding.location.as_ref() == Some(&finding.rule) { "the rule" } else { &finding.rule };
    let standing = match (&finding.exception, finding.observed) {
        (Some(_), _) => " (lifted by an exception)",
        (None, true) => " (observed only)",
        (None, false) => "",
    };
    say!("  {:5}  {id}{place}{standing}", finding.decision);
    finding.reason.iter().for_each(|reason| say!("         {reason}"));
}

fn parse(trial: &Trial) -> Result<ExitCode, Failure> {
    let parsed = client::parse(&machine::machine()?, &trial.call()?)?;
    output::json(&parsed.parts.iter().map(|part| &part.document).collect::<Vec<_>>());
    match parsed.gaps.first() {
        None => Ok(ExitCode::SUCCESS),
        Some(gap) => Err(Failure::new(
            format!("some of the command cannot be analysed: {gap}"),
            "correct or simplify it; as it is, the hook would ask",
        )),
    }
}
