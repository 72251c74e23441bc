//! Tempa's own tools. The doc comments on their arguments are what the model reads.

use std::path::PathBuf;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Setting, standards};
use crate::client::guard::Guard;
use crate::client::work::{self, Work, WorkError};
use crate::client::{self, ClientError, Workspace};
use crate::config::{Asset, AssetKind};
use crate::decide::{Action, ToolCall};
use crate::disk::RealPath;
use crate::harness::own_tools;
use crate::shell::Dialect;
use crate::work::Step;

/// Both are for the model.
type Outcome = Result<String, String>;
type Run = fn(&Setting, JsonObject) -> Outcome;
type Entry = (&'static str, fn() -> Tool, Run);

/// No name has `__`, which marks a proxied tool.
const TOOLS: [Entry; own_tools::ALL.len()] = [
    entry::<WorkItem>(),
    entry::<WorkStep>(),
    entry::<SearchStandards>(),
    entry::<ReadStandard>(),
    entry::<CheckCommand>(),
];

pub fn list() -> Vec<Tool> {
    TOOLS.iter().map(|(_, describe, _)| describe()).collect()
}

pub fn find(name: &str) -> Option<Run> {
    TOOLS.iter().find(|(own, ..)| *own == name).map(|(.., run)| *run)
}

trait Arguments: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const ABOUT: &str;
    const IS_READ_ONLY: bool;

    fn run(self, setting: &Setting) -> Outcome;
}

const fn entry<T: Arguments>() -> Entry {
    (T::NAME, describe::<T>, |setting, arguments| {
        let arguments: T = serde_json::from_value(arguments.into()).map_err(|error| {
            let cause: String = error.to_string().chars().take(400).collect();
            format!("The arguments do not fit {}: {cause}.", T::NAME)
        })?;
        arguments.run(setting)
    })
}

/// Some models take no references and no lists of types, so the schema has neither.
fn describe<T: Arguments>() -> Tool {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| key != "$schema" && key != "title");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|properties| properties.values_mut()) {
        if let Some(first) = property["type"].get(0).cloned() {
            property["type"] = first;
        }
    }
    let mut tool = Tool::new(T::NAME, T::ABOUT, schema);
    let hints = ToolAnnotations::new().read_only(T::IS_READ_ONLY);
    tool.annotations = Some(hints.destructive(false).open_world(false));
    tool
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WorkItem {
    /// The address, a key such as ABC-123, or #123 for one of this repo.
    reference: Option<String>,
    /// A name for it, which stays on this machine.
    title: Option<String>,
    /// True to stop working on the item.
    #[serde(default)]
    stop: bool,
    /// A folder in the repo, if it is not the one that the session started in.
    folder: Option<String>,
}

impl Arguments for WorkItem {
    const NAME: &str = own_tools::WORK_ITEM;
    const ABOUT: &str =
        "Sets the issue or story that the work in this repo is for. With no arguments, shows it.";
    const IS_READ_ONLY: bool = false;

    fn run(self, setting: &Setting) -> Outcome {
        let (machine, dir) = (setting.machine(), dir(setting, self.folder)?);
        let workspace = Workspace::around(&machine, &dir);
        let current = || work::current(&machine, &workspace);
        show(match (self.reference, self.stop) {
            (Some(_), true) => return Err("Give `reference` or `stop`, not both.".into()),
            (Some(reference), false) => {
                work::start(&machine, &workspace, &reference, self.title.as_deref()).map(Some)
            }
            (None, true) => work::stop(&machine, &workspace).map(|_| current()),
            (None, false) => Ok(current()),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WorkStep {
    step: Step,
    /// A folder in the repo, if it is not the one that the session started in.
    folder: Option<String>,
}

impl Arguments for WorkStep {
    const NAME: &str = own_tools::WORK_STEP;
    const ABOUT: &str = "Says which step the current work item has reached. Edits, tests, commits and pull requests are noticed without it.";
    const IS_READ_ONLY: bool = false;

    fn run(self, setting: &Setting) -> Outcome {
        let (machine, dir) = (setting.machine(), dir(setting, self.folder)?);
        show(work::set_step(&machine, &Workspace::around(&machine, &dir), self.step).map(Some))
    }
}

fn show(work: Result<Option<Work>, WorkError>) -> Outcome {
    match work {
        Ok(Some(work)) => Ok(json!(work).to_string()),
        Ok(None) => Ok("There is no work item here.".into()),
        Err(error @ WorkError::NoItem) => Err(format!("{error}. Fix: set one with work_item.")),
        Err(error @ WorkError::NoWorkspace) => Err(format!("{error}. Fix: give `folder`.")),
        Err(error) => Err(format!("{error}. Fix: {}.", error.remedy())),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchStandards {
    /// A few words. Leave it out to list every standard.
    query: Option<String>,
    /// A folder in the repo, if it is not the one that the session started in.
    folder: Option<String>,
}

impl Arguments for SearchStandards {
    const NAME: &str = own_tools::SEARCH_STANDARDS;
    const ABOUT: &str = "Searches the company's engineering standards for this repo. Gives each one's name and the lines that match.";
    const IS_READ_ONLY: bool = true;

    fn run(self, setting: &Setting) -> Outcome {
        Ok(standards::search(&standards(setting, self.folder)?, &self.query.unwrap_or_default()))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadStandard {
    /// As search_standards gives it.
    name: String,
    /// A folder in the repo, if it is not the one that the session started in.
    folder: Option<String>,
}

impl Arguments for ReadStandard {
    const NAME: &str = own_tools::READ_STANDARD;
    const ABOUT: &str = "Gives the whole text of one of the company's engineering standards.";
    const IS_READ_ONLY: bool = true;

    fn run(self, setting: &Setting) -> Outcome {
        let found = standards(setting, self.folder)?.into_iter().find(|one| one.name == self.name);
        found.map(|standard| standard.body).ok_or_else(|| {
            "No standard of that name applies to this repo. search_standards lists them.".into()
        })
    }
}

fn standards(setting: &Setting, folder: Option<String>) -> Result<Vec<Asset>, String> {
    let machine = setting.machine();
    let workspace = Workspace::around(&machine, &dir(setting, folder)?);
    let read = || -> Result<_, ClientError> {
        Ok(Guard::open(&machine, &workspace)?.profile(&workspace)?.assets(AssetKind::Standard)?)
    };
    Ok(read().map_err(|error| error.with_fix())?.into_iter().map(|one| one.asset).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckCommand {
    /// The whole command line.
    command: String,
    /// The shell that would run it.
    #[serde(default)]
    shell: Shell,
    /// Where it would run, if not in the folder that the session started in.
    folder: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Shell {
    #[default]
    Bash,
    Powershell,
    Cmd,
}

impl Arguments for CheckCommand {
    const NAME: &str = own_tools::CHECK_COMMAND;
    const ABOUT: &str = "Tells whether the company's guardrails would allow a shell command, ask a person or deny it, and why. It runs nothing and approves nothing.";
    const IS_READ_ONLY: bool = true;

    fn run(self, setting: &Setting) -> Outcome {
        let dialect = match self.shell {
            Shell::Bash => Dialect::Posix,
            Shell::Powershell => Dialect::PowerShell,
            Shell::Cmd => Dialect::Cmd,
        };
        let action = Action::Shell { command: self.command, dialect };
        let mut call = ToolCall::trial(action, dir(setting, self.folder)?);
        call.harness = setting.harness.map_or(call.harness, |harness| harness.about().id);
        let (verdict, _) =
            client::check(&setting.machine(), &call).map_err(|error| error.with_fix())?;
        let mut answer = verdict.summary();
        if let Some(guidance) = verdict.guidance() {
            answer["guidance"] = guidance.into();
        }
        Ok(answer.to_string())
    }
}

fn dir(setting: &Setting, folder: Option<String>) -> Result<PathBuf, String> {
    let dir = setting.dir.join(folder.unwrap_or_default()).real();
    dir.ok().filter(|dir| dir.is_dir()).ok_or_else(|| "`folder` is not a folder.".into())
}
