//! A diff in each of its formats. What is loosened comes first.

use std::collections::BTreeMap;

use serde_json::json;
use tempa::config::{Location, TENANT_FILE};
use tempa::publish::diff::{Change, Diff, Effect, FileChange, FileDiff, Replayed};

use crate::findings::{self, Finding, Format};
use crate::markdown;
use crate::output::{self, count};

/// GitHub refuses a comment of more than 65,536 characters.
const COMMENT_BYTES: usize = 60_000;
const NAMES_SHOWN: usize = 8;
const LOOSENED: &str = "loosened";
const UNCLEAR: &str = "may-loosen";

pub struct Report {
    pub against: String,
    /// Why the comparison may miss something.
    pub caveat: Option<&'static str>,
    pub diff: Diff,
    /// How many calls were decided, and those that change.
    pub replayed: Option<(usize, Vec<Replayed>)>,
}

/// A heading and its lines, each with whether it may loosen. Names stand between backticks.
type Section = (String, Vec<(bool, String)>);

impl Report {
    pub fn print(&self, format: Format, prefix: &str) {
        match format {
            Format::Text => self.print_text(),
            Format::Markdown => say!("{}", self.comment()),
            Format::Github | Format::Sarif => {
                findings::print(format, prefix, &self.findings(), &self.summary())
            }
            Format::Json => {
                let Diff { files, tenant, nodes, repos } = &self.diff;
                let replay = self
                    .replayed
                    .as_ref()
                    .map(|(calls, changed)| json!({"calls": calls, "changed": changed}));
                let (differs, [loosened, unclear]) = (!files.is_empty(), self.counts());
                output::json(
                    &json!({"against": self.against, "differs": differs, "loosened": loosened, "unclear": unclear, "caveat": self.caveat, "tenant": tenant, "nodes": nodes, "repos": repos, "replay": replay, "files": files}),
                );
            }
        }
    }

    fn summary(&self) -> String {
        let (Diff { files, nodes, repos, .. }, against) = (&self.diff, &self.against);
        if files.is_empty() {
            return format!("Nothing differs from {against}.");
        }
        let [files, nodes, repos] =
            [(files.len(), "file"), (nodes.len(), "node"), (repos.len(), "repo")]
                .map(|(number, noun)| count(number, noun));
        let may_loosen = |number| format!("{} that may loosen", count(number, "change"));
        let loosened = match self.counts() {
            [0, 0] => "no loosening found".into(),
            [loosened, 0] => count(loosened, "loosening"),
            [0, unclear] => may_loosen(unclear),
            [loosened, unclear] => {
                format!("{} and {}", count(loosened, "loosening"), may_loosen(unclear))
            }
        };
        let caveat = self.caveat.map(|caveat| format!(" {caveat}")).unwrap_or_default();
        format!(
            "Against {against}: {files} and {nodes} changed, {repos} moved, {loosened}.{caveat}"
        )
    }

    /// Of what is loosened, and of what is unclear.
    fn counts(&self) -> [usize; 2] {
        let findings = self.findings();
        [LOOSENED, UNCLEAR].map(|rule| findings.iter().filter(|found| found.rule == rule).count())
    }

    fn replays(&self) -> &[Replayed] {
        self.replayed.as_ref().map_or(&[], |(_, changed)| changed)
    }

    fn findings(&self) -> Vec<Finding> {
        let loosened = |at: &Location, message| Finding {
            level: "warning",
            rule: LOOSENED,
            at: at.clone(),
            message,
        };
        let changes = self.diff.loosenings().into_iter().map(|(change, whom)| {
            let rule = if change.effect == Effect::Loosened { LOOSENED } else { UNCLEAR };
            Finding {
                rule,
                ..loosened(&change.at, format!("For {}: {}", some_of(&whom, ""), change.what))
            }
        });
        let replays = self.replays().iter().filter(|call| call.after < call.before);
        changes
            .chain(
                replays.map(|call| loosened(&Location::start_of(TENANT_FILE), replay_line(call))),
            )
            .collect()
    }

    fn sections(&self) -> Vec<Section> {
        let lines = |changes: &[Change]| {
            Vec::from_iter(changes.iter().map(|change| {
                (change.effect.may_loosen(), format!("{}: {}", change.effect, change.what))
            }))
        };
        let mut sections = vec![("The tenant".to_owned(), lines(&self.diff.tenant))];
        for (nodes, changes) in self.diff.grouped() {
            sections.push((
                format!(
                    "{} {}",
                    if nodes.len() == 1 { "Node" } else { "Nodes" },
                    some_of(&nodes, "`")
                ),
                lines(changes),
            ));
        }
        let mut moves = BTreeMap::<_, (Vec<_>, _)>::new();
        for moved in &self.diff.repos {
            moves
                .entry((&moved.from, &moved.to))
                .or_insert((Vec::new(), &moved.loosened))
                .0
                .push(moved);
        }
        for ((from, to), (repos, loosened)) in moves {
            let names = repos.iter().map(|moved| {
                (false, moved.repo.as_ref().map_or(moved.name().into(), |repo| format!("`{repo}`")))
            });
            sections.push((
                format!("Repos that move from `{from}` to `{to}`"),
                lines(loosened).into_iter().chain(names).collect(),
            ));
        }
        sections.retain(|(_, lines)| !lines.is_empty());
        if let Some((calls, changed)) = &self.replayed {
            let heading = format!(
                "Replay: {} of {} get another verdict",
                changed.iter().map(|call| call.count).sum::<usize>(),
                count(*calls, "call")
            );
            sections.push((
                heading,
                changed.iter().map(|call| (call.after < call.before, replay_line(call))).collect(),
            ));
        }
        sections.sort_by_key(|(_, lines)| !lines.iter().any(|(is_loosened, _)| *is_loosened));
        sections
    }

    /// The summary comes last, where a terminal and a log end.
    fn print_text(&self) {
        let mut text: String =
            self.diff.files.iter().map(|file| format!("{}\n", with_names(file))).collect();
        for (heading, lines) in self.sections() {
            text += &format!("{heading}\n");
            for (is_loosened, line) in lines {
                text += &format!(
                    "{} {}\n",
                    if is_loosened { "!" } else { " " },
                    line.replace('\n', "\\n")
                );
            }
        }
        say!("{text}{}{}", if text.is_empty() { "" } else { "\n" }, self.summary());
    }

    fn comment(&self) -> String {
        let mut parts = Vec::new();
        for (heading, lines) in self.sections() {
            parts.push(format!("\n#### {}\n\n", markdown::line(&heading)));
            parts.extend(lines.iter().map(|(is_loosened, line)| {
                format!("- {}{}\n", if *is_loosened { "⚠️ " } else { "" }, markdown::line(line))
            }));
        }
        for file in &self.diff.files {
            let (fence, name) = (markdown::fence_for(&file.diff, 3), markdown::code(&file.path));
            parts.push(format!("\n<details><summary>\n\n{name}\n\n</summary>\n\n{fence}diff\n{}{fence}\n\n</details>\n", file.diff));
        }
        let (mut comment, mut left_out) =
            (format!("### Tempa config\n\n{}\n", markdown::line(&self.summary())), 0);
        for part in parts {
            if comment.len() + part.len() <= COMMENT_BYTES {
                comment += &part
            } else {
                left_out += 1
            }
        }
        if left_out > 0 {
            comment += &format!(
                "\nThere was no room for {} more. `tempa-admin config diff` shows all.\n",
                count(left_out, "part")
            );
        }
        comment
    }
}

fn with_names(FileDiff { path, change, diff }: &FileDiff) -> String {
    let name =
        |side, is_absent| if is_absent { "/dev/null".into() } else { format!("{side}/{path}") };
    format!(
        "--- {}\n+++ {}\n{diff}",
        name("a", *change == FileChange::Added),
        name("b", *change == FileChange::Removed)
    )
}

fn replay_line(Replayed { call, count: times, before, after, rules }: &Replayed) -> String {
    let repo = call.repo.as_ref().map(|repo| format!(" in `{repo}`")).unwrap_or_default();
    format!(
        "{before} to {after}: `{}`{repo} ({}; {})",
        call.command.replace('`', "ˋ"),
        count(*times, "time"),
        rules.join(", ")
    )
}

fn some_of(names: &[&str], quote: &str) -> String {
    let shown =
        Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| format!("{quote}{name}{quote}")))
            .join(", ");
    if names.len() > NAMES_SHOWN {
        format!("{shown} and {} more", names.len() - NAMES_SHOWN)
    } else {
        shown
    }
}
