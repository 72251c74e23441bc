use std::process::ExitCode;

use serde_json::{Value, json};
use tempa::config::{Config, Exception, Explained, Issue, Node, RepoKey, closest};
use tempa::publish::PublishError;

use crate::failure::Failure;
use crate::folder::FolderArg;
use crate::output;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("target").required(true)))]
pub struct Args {
    #[command(flatten)]
    folder: FolderArg,
    /// A repo's remote, in any spelling
    #[arg(long, value_name = "REMOTE", group = "target")]
    repo: Option<String>,
    /// A node's id
    #[arg(long, value_name = "ID", group = "target")]
    node: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let (config, issues) = Config::load(&self.folder.read()?);
        if issues.iter().any(Issue::is_error) {
            return Err(PublishError::Invalid(issues).into());
        }
        let not_a_remote = || {
            Failure::usage(
                "`--repo` is not a remote",
                "give its host and path, such as github.com/your-org/api, or its URL",
            )
        };
        let repo = self
            .repo
            .map(|remote| RepoKey::from_remote(&remote).ok_or_else(not_a_remote))
            .transpose()?;
        let (node, matched_by) =
            match (&self.node, repo.as_ref().and_then(|repo| config.node_listing(repo))) {
                (Some(id), _) => (find_node(&config, id)?, "node"),
                (None, Some(node)) => (node, "repo"),
                (None, None) => (config.default_node(), "default"),
            };
        let path: Vec<_> = config.lineage(node).iter().map(|level| level.id.as_str()).collect();
        let settings = node.settings.explain();
        let exceptions = config.exceptions_reaching(node, repo.as_ref());
        if self.json {
            let by_name: Value =
                settings.iter().map(|setting| (setting.name, json!(setting))).collect();
            output::json(
                &json!({"tenant": config.tenant, "node": node.id, "path": path, "repo": repo, "matched_by": matched_by, "settings": by_name, "exceptions": exceptions}),
            );
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(repo) = repo {
            say!(
                "Repo: {repo}{}",
                if matched_by == "repo" {
                    ""
                } else {
                    " (no node lists it, so it gets the default node)"
                }
            );
        }
        say!("Node: {} ({})\n", path.join(" > "), node.file);
        print_table(&settings);
        print_exceptions(&exceptions);
        Ok(ExitCode::SUCCESS)
    }
}

fn find_node<'a>(config: &'a Config, id: &str) -> Result<&'a Node, Failure> {
    config.node(id).ok_or_else(|| {
        let meant = closest(id, config.nodes.iter().map(|node| node.id.as_str()));
        Failure::usage(
            format!("there is no node `{id}`"),
            meant.map_or("give the `id` from a node.yaml".into(), |meant| {
                format!("write `{meant}`")
            }),
        )
    })
}

fn print_exceptions(exceptions: &[&Exception]) {
    if !exceptions.is_empty() {
        say!("\nExceptions:");
    }
    let now = jiff::Timestamp::now().as_second();
    for exception @ Exception { rule, scope, reason, file, .. } in exceptions {
        let standing = if now < exception.expires_at { "until" } else { "lapsed at" };
        say!("  {rule} for {scope}, {standing} {} ({file})", exception.grant().until());
        say!("    {reason}");
    }
}

fn print_table(settings: &[Explained<'_>]) {
    let mut rows = vec![["SETTING", "MODE", "VALUE", "SET BY"].map(String::from)];
    for setting in settings {
        let mut lead = [setting.name, setting.mode.name()];
        if setting.values.is_empty() {
            rows.push([lead[0], lead[1], "none", "default"].map(String::from));
        }
        for entry in &setting.values {
            let value = match &entry.value {
                Value::String(text) => text.clone(),
                Value::Null => "none".into(),
                other => other.to_string(),
            };
            let value = if ["ask", "deny", "observe"].contains(&entry.key) {
                format!("{}: {value}", entry.key)
            } else {
                value
            };
            let set_by =
                entry.set_by.map_or("default".into(), |at| format!("{}:{}", at.file, at.line));
            rows.push([lead[0].into(), lead[1].into(), value, set_by]);
            lead = ["", ""];
        }
    }
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(48)
    };
    let (first, second, third) = (width(0), width(1), width(2));
    for [name, mode, value, set_by] in &rows {
        say!("{name:first$}  {mode:second$}  {value:third$}  {set_by}");
    }
}
