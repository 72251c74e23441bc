//! `tempa-admin policy`.

use std::path::PathBuf;
use std::process::ExitCode;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, context};
use serde_json::json;
use tempa::config::Issue;
use tempa::disk::Replace;
use tempa::publish::PolicyTest;

use crate::failure::Failure;
use crate::folder::FolderArg;
use crate::output::{self, count};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the examples beside the rules, and every *_test.rego
    Test {
        #[command(flatten)]
        folder: FolderArg,
        /// Also write a JUnit report
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let Self::Test { folder, junit, json } = self;
        let checked = folder.check()?;
        // A policy that does not compile runs no tests, which must not read as success.
        let failed: Vec<_> = checked.tests.iter().filter_map(PolicyTest::issue).collect();
        let is_broken_policy = |issue: &&Issue| {
            issue.is_error() && issue.at.file.starts_with("policies/") && !failed.contains(issue)
        };
        let broken: Vec<_> = checked.issues.iter().filter(is_broken_policy).collect();
        let mut tests = checked.tests.clone();
        tests.extend(
            broken
                .iter()
                .map(|issue| PolicyTest::failed("compiles", issue.at.clone(), &issue.message)),
        );

        let (failures, skipped) =
            (failed.len() + broken.len(), tests.iter().filter(|test| test.skipped).count());
        let passed = tests.len() - failures - skipped;
        if let Some(path) = junit {
            Replace::SHARED.write(&path, junit_report(&tests)?.as_bytes())?;
        }
        if json {
            output::json(
                &json!({"passed": passed, "failed": failures, "skipped": skipped, "tests": tests}),
            );
        } else {
            broken.into_iter().chain(&failed).for_each(|issue| say!("{issue}"));
            say!(
                "{}: {passed} passed, {failures} failed, {skipped} skipped",
                count(tests.len(), "test")
            );
        }
        Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn junit_report(tests: &[PolicyTest]) -> Result<String, Failure> {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    // XML has no way to write most control characters.
    templates.add_filter("xml", |text: &str| output::inert(text));
    let report = templates.render_str(
        include_str!("../../templates/junit.xml.j2"),
        context! { tests => Serde(tests) },
    );
    report.map_err(|error| Failure::new(error, "report this as a bug in Tempa"))
}
