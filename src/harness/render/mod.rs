//! What a renderer returns, and the layouts of assets that several share.

mod content;
mod rules;

use std::collections::BTreeMap;

pub use content::Content;
use minijinja::context;
pub(super) use rules::PrefixRule;

use super::Described;
use super::frontmatter::{self, Frontmatter};
use super::site::Site;
use super::templates::{RenderError, fill};
use crate::config::Asset;
use crate::files::{File, Wanted};
use crate::profile::ProfileAsset;

/// The folder of skills that several harnesses read.
pub const SHARED_SKILLS: &str = ".agents/skills";
/// Keeps the model from starting a command or skill by itself.
const MANUAL_ONLY: &str = "disable-model-invocation";
/// The Agent Skills format's limit. Copilot does not load a skill that is over it.
const MAX_DESCRIPTION: usize = 1024;

pub trait Renderer: Described {
    /// Whether it would give the model the standards in the file at `path`.
    fn reads_standards(&self, site: &Site<'_>, path: &str) -> bool;

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError>;
}

/// A standard as one of several in a text.
pub(super) fn section(standard: &Asset) -> Result<String, RenderError> {
    fill(
        "section.md",
        context! { paths => frontmatter::globs(standard).join(", "), body => standard.body.as_str() },
    )
}

/// One line in a standard's place, which sends the model to its full text at `path`.
pub(super) fn pointer(standard: &Asset, path: &str) -> Result<String, RenderError> {
    fill(
        "pointer.md",
        context! { description => standard.description().trim_end_matches('.'), paths => frontmatter::globs(standard).join(", "), path },
    )
}

pub(super) fn joined(sections: Vec<String>) -> Result<String, RenderError> {
    fill("standards.md", context! { sections })
}

/// Frontmatter first, then the note that the file is Tempa's, then the body.
pub(super) fn document(frontmatter: Frontmatter, body: &str) -> Result<String, RenderError> {
    fill("document.md", context! { frontmatter => frontmatter.0, body })
}

/// The name that an asset has in a repo, which keeps it apart from the team's own.
pub(super) fn prefixed(asset: &Asset) -> String {
    format!("tempa-{}", asset.name)
}

pub(super) fn skill_path(folder: &str, skill: &Asset) -> String {
    format!("{folder}/{}/SKILL.md", prefixed(skill))
}

#[derive(Debug, Default)]
pub struct Rendered {
    pub wanted: Wanted,
    /// Permission rules that the harness reads only from the user's own files.
    pub user_rules: Wanted,
    /// For each standard, the files through which it reaches the model: its text first.
    pub carriers: BTreeMap<String, Vec<String>>,
    /// Whether the carriers reach the model only in a session that starts at the repo's root.
    pub root_only: bool,
    /// The file of rules that makes the harness itself ask, and the words that commands start with to match one.
    pub prompts: Option<(String, Vec<Vec<String>>)>,
    /// What the harness cannot express and was left out, and other things worth knowing.
    pub notes: Vec<String>,
}

impl Rendered {
    pub(super) fn markdown(
        &mut self,
        path: String,
        frontmatter: Frontmatter,
        body: &str,
    ) -> Result<(), RenderError> {
        self.wanted.file(path, document(frontmatter, body)?);
        Ok(())
    }

    /// One standard in a file of its own.
    pub(super) fn standard(
        &mut self,
        standard: &Asset,
        path: String,
        frontmatter: Frontmatter,
        body: &str,
    ) -> Result<(), RenderError> {
        self.carriers.insert(standard.name.clone(), vec![path.clone()]);
        self.markdown(path, frontmatter, body)
    }

    /// The standards that do not reach this harness through an earlier one's files.
    pub(super) fn unshared_standards<'a>(
        &mut self,
        content: &'a Content,
        site: &Site<'_>,
    ) -> Vec<&'a ProfileAsset> {
        let mut own = Vec::new();
        for standard in &content.standards {
            match site.carrier_of(&standard.asset.name) {
                Some(path) => {
                    drop(self.carriers.insert(standard.asset.name.clone(), vec![path.to_owned()]))
                }
                None => own.push(standard),
            }
        }
        if !self.carriers.is_empty() {
            self.note_shared("standards");
        }
        own
    }

    /// A skill in the Agent Skills format, with its other files, in `folder`.
    pub(super) fn skill(&mut self, folder: &str, skill: &Asset) -> Result<(), RenderError> {
        for file in &skill.files {
            self.wanted.files.insert(
                format!("{folder}/{}/{}", prefixed(skill), file.path),
                File { bytes: file.bytes.clone(), executable: file.executable },
            );
        }
        let frontmatter = self
            .skill_header(skill, &skill.description())
            .with_rest(skill, &["name", "description"]);
        self.markdown(skill_path(folder, skill), frontmatter, &skill.body)
    }

    fn skill_header(&mut self, skill: &Asset, description: &str) -> Frontmatter {
        // As JavaScript counts a string's length.
        let mut length = 0;
        let fits = |c: &char| {
            length += c.len_utf16();
            length <= MAX_DESCRIPTION
        };
        let kept: String = description.chars().take_while(fits).collect();
        if kept.len() < description.len() {
            self.notes.push(format!(
                "skill {}: its description is cut to {MAX_DESCRIPTION} characters",
                skill.name
            ));
        }
        Frontmatter::default().with("name", prefixed(skill)).with("description", kept.trim_end())
    }

    /// For a harness without command files. A real skill of the same name wins.
    pub(super) fn skills_and_commands(
        &mut self,
        folder: &str,
        content: &Content,
        site: &Site<'_>,
    ) -> Result<(), RenderError> {
        for skill in content.skills.iter().filter(|skill| !site.holds(&skill_path(folder, skill))) {
            self.skill(folder, skill)?;
        }
        for command in
            content.commands.iter().filter(|command| !site.holds(&skill_path(folder, command)))
        {
            if self.wanted.files.contains_key(&skill_path(folder, command)) {
                self.notes.push(format!(
                    "command {}: left out, since a skill has the same name",
                    command.name
                ));
                continue;
            }
            let name = prefixed(command);
            let description = format!(
                "{}. Use it when the developer asks for the /{name} command.",
                command.description().trim_end_matches('.')
            );
            let frontmatter = self
                .skill_header(command, &description)
                .with_some(MANUAL_ONLY, command.frontmatter.get(MANUAL_ONLY).cloned());
            let body = self.command_body(command, "$ARGUMENTS", true, &[MANUAL_ONLY])?;
            self.markdown(skill_path(folder, command), frontmatter, &body)?;
        }
        Ok(())
    }

    /// A command's prompt, after a note on any placeholder that the harness will not fill in.
    /// `kept` are the keys of its frontmatter that the caller renders.
    pub(super) fn command_body(
        &mut self,
        command: &Asset,
        arguments: &str,
        explain_arguments: bool,
        kept: &[&str],
    ) -> Result<String, RenderError> {
        self.note_dropped("command", command, &[kept, &["argument-hint"]].concat());
        let starts_a_word =
            |(at, _)| command.body[..at].chars().next_back().is_none_or(char::is_whitespace);
        if command.body.contains('!')
            && (command.body.match_indices("!`").any(starts_a_word)
                || command.body.contains("```!"))
        {
            self.notes.push(format!(
                "command {}: !`...` is not run here, so the model gets the command and not its output",
                command.name
            ));
        }
        let is_positional = command
            .body
            .split('$')
            .skip(1)
            .any(|after| after.starts_with(|c: char| c.is_ascii_digit()));
        if is_positional {
            self.notes.push(format!(
                "command {}: $1, $2 and so on stay as text, after a note on what they mean",
                command.name
            ));
        }
        let explained =
            (explain_arguments && command.body.contains("$ARGUMENTS")).then_some(arguments);
        let body = command.body.replace("$ARGUMENTS", arguments);
        fill(
            "command.md",
            context! { hint => frontmatter::argument_hint(command), explained, is_positional, body },
        )
    }

    /// An agent's `tools` under the harness's own names, if it limits them.
    pub(super) fn agent_tools(
        &mut self,
        agent: &Asset,
        names: &[(&str, &'static str)],
    ) -> Option<Vec<&'static str>> {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for tool in frontmatter::tools(agent)? {
            // `Bash(git diff:*)` is left out too: the whole shell would be more than it grants.
            match names.iter().find(|(name, _)| *name == tool) {
                Some((_, own)) if known.contains(own) => {}
                Some((_, own)) => known.push(*own),
                None => unknown.push(tool),
            }
        }
        if !unknown.is_empty() {
            self.notes.push(format!(
                "agent {}: no such tool here, so left out: {}",
                agent.name,
                unknown.join(", ")
            ));
        }
        Some(known)
    }

    /// Reports the asset's frontmatter keys other than its name, its description and `kept`.
    pub(super) fn note_dropped(&mut self, noun: &str, asset: &Asset, kept: &[&str]) {
        let dropped: Vec<_> = asset
            .frontmatter
            .keys()
            .map(String::as_str)
            .filter(|key| !["name", "description"].contains(key) && !kept.contains(key))
            .collect();
        if !dropped.is_empty() {
            self.notes.push(format!("{noun} {}: dropped {}", asset.name, dropped.join(", ")));
        }
    }

    pub(super) fn note_shared(&mut self, what: &str) {
        self.notes.push(format!("{what} are not rendered again: it reads another harness's files"));
    }
}
