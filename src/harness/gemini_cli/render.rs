//! The Gemini CLI's layout in a repo, and its policy file among the user's.

use std::path::Path;

use minijinja::context;
use serde_json::{Value, json};

use super::{GeminiCli, imports, policies};
use crate::disk;
use crate::files::Entry;
use crate::harness::frontmatter::{Frontmatter, TOOL_KEYS};
use crate::harness::render::{SHARED_SKILLS, document, prefixed, skill_path};
use crate::harness::setup::path_text;
use crate::harness::site::Site;
use crate::harness::templates::{fill, fill_json};
use crate::harness::{Content, RenderError, Rendered, Renderer, Setup, codec};

pub const SETTINGS: &str = ".gemini/settings.json";
pub const POLICY_FILE: &str = "tempa-permissions.toml";
/// Read whatever `context.fileName` says.
const USUAL_FILE: &str = "GEMINI.md";
/// Read by Gemini alone, once `context.fileName` names it.
const OWN_FILE: &str = "TEMPA.md";
const SKILLS: &str = ".gemini/skills";

const TOOLS: [(&str, &str); 11] = [
    ("Bash", "run_shell_command"),
    ("Edit", "replace"),
    ("Glob", "glob"),
    ("Grep", "grep_search"),
    ("LS", "list_directory"),
    ("MultiEdit", "replace"),
    ("Read", "read_file"),
    ("TodoWrite", "write_todos"),
    ("WebFetch", "web_fetch"),
    ("WebSearch", "google_web_search"),
    ("Write", "write_file"),
];

impl Renderer for GeminiCli {
    fn reads_standards(&self, site: &Site<'_>, path: &str) -> bool {
        path == OWN_FILE || is_named(site, &self.configured_names(site), path)
    }

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        self.standards(&mut rendered, content, site)?;
        // Started in a subfolder, it climbs to the root for context files but not for settings.
        let user_names = names_in(&self.user_setting(site));
        rendered.root_only = rendered
            .carriers
            .values()
            .filter_map(|paths| paths.first())
            .any(|path| !is_named(site, &user_names, path));
        skills(&mut rendered, content, site)?;
        for command in &content.commands {
            let prompt = rendered.command_body(command, "{{args}}", false, &[])?;
            if ["!{", "@{"].iter().any(|opening| prompt.contains(opening)) {
                rendered.notes.push(format!("command {}: Gemini takes !{{...}} for a command to run and @{{...}} for a file", command.name));
            }
            let toml = fill(
                "gemini-command.toml",
                context! { description => command.description(), prompt },
            )?;
            rendered.wanted.file(format!(".gemini/commands/{}.toml", prefixed(command)), toml);
        }
        for agent in &content.agents {
            // One unknown key would make Gemini reject the whole file.
            rendered.note_dropped("agent", agent, &TOOL_KEYS);
            let frontmatter = Frontmatter::default()
                .with("name", prefixed(agent).to_lowercase().replace('.', "-"))
                .with("description", agent.description())
                .with_some("tools", rendered.agent_tools(agent, &TOOLS));
            rendered.markdown(
                format!(".gemini/agents/{}.md", prefixed(agent)),
                frontmatter,
                &agent.body,
            )?;
        }
        let rules = rendered.prefix_rules(content);
        if !rules.is_empty() {
            let path = path_text(&self.config_dir(site.machine).join("policies").join(POLICY_FILE));
            rendered.prompts_through(&path, &rules);
            rendered.user_rules.file(
                path,
                fill_json(
                    "gemini-policy.toml",
                    &json!({"origin": content.origin, "rules": rules, "ask_priority": policies::ASK_PRIORITY}),
                )?,
            );
        }
        Ok(rendered)
    }
}

impl GeminiCli {
    fn user_setting(&self, site: &Site<'_>) -> Value {
        name_setting(site, self.config_dir(site.machine).join("settings.json"))
    }

    /// The project's `context.fileName`, or else the user's.
    fn configured_names(&self, site: &Site<'_>) -> Vec<String> {
        let mut names = match name_setting(site, SETTINGS) {
            Value::Null => names_in(&self.user_setting(site)),
            setting => names_in(&setting),
        };
        names.retain(|name| name != OWN_FILE);
        names
    }

    fn standards(
        &self,
        rendered: &mut Rendered,
        content: &Content,
        site: &Site<'_>,
    ) -> Result<(), RenderError> {
        let own = rendered.unshared_standards(content, site);
        let Some(text) =
            content.standards_text(|standard| !rendered.carriers.contains_key(&standard.name))?
        else {
            return Ok(());
        };
        let text = imports::quoted(&document(Frontmatter::default(), &text)?);
        let names = self.configured_names(site);
        let is_free = |name: &&str| {
            name.ends_with(".md")
                && !name.contains('/')
                && disk::stays_below(name)
                && site.foreign(name).is_none()
                && site.suits_others(name, Some(text.len()))
        };
        let carrier = match names.iter().map(String::as_str).chain([USUAL_FILE]).find(is_free) {
            Some(name) => vec![name.to_owned()],
            None if let Value::String(only) = name_setting(site, SETTINGS) => {
                if only != OWN_FILE {
                    rendered.notes.push(format!(
                        "`context.fileName` in {SETTINGS} is not a list, so {OWN_FILE} cannot be added; each session start hands the standards over"
                    ));
                    return Ok(());
                }
                vec![only]
            }
            None => {
                // The project's list hides the user's, so it repeats what was read before.
                let kept =
                    if names.is_empty() { vec![USUAL_FILE.to_owned()] } else { names.clone() };
                for name in kept.into_iter().chain([OWN_FILE.to_owned()]) {
                    rendered.wanted.entry(SETTINGS, Entry::item(&["context", "fileName"], name));
                }
                if site.foreign(USUAL_FILE).is_some() {
                    rendered.notes.push(format!("{USUAL_FILE} is the repo's own and is left alone; the standards are in {OWN_FILE}"));
                }
                vec![OWN_FILE.to_owned(), SETTINGS.to_owned()]
            }
        };
        rendered.wanted.file(&carrier[0], text);
        rendered
            .carriers
            .extend(own.iter().map(|standard| (standard.asset.name.clone(), carrier.clone())));
        Ok(())
    }
}

/// A settings file's `context.fileName`: one name, a list of them, or null.
fn name_setting(site: &Site<'_>, file: impl AsRef<Path>) -> Value {
    site.settings(file).pointer_mut("/context/fileName").map(Value::take).unwrap_or_default()
}

fn names_in(setting: &Value) -> Vec<String> {
    codec::strings(setting).map(str::to_owned).collect()
}

/// Whether Gemini reads `path` when it is told these `names`. It never looks in a folder.
fn is_named(site: &Site<'_>, names: &[String], path: &str) -> bool {
    let is_or_links_to = |name: &str| {
        name == path || site.link_target(name).is_some_and(|target| target.ends_with(path))
    };
    !path.contains('/') && names.iter().map(String::as_str).chain([USUAL_FILE]).any(is_or_links_to)
}

fn skills(rendered: &mut Rendered, content: &Content, site: &Site<'_>) -> Result<(), RenderError> {
    let (shared, own): (Vec<_>, Vec<_>) =
        content.skills.iter().partition(|skill| site.holds(&skill_path(SHARED_SKILLS, skill)));
    if !shared.is_empty() {
        rendered.note_shared("skills");
    }
    own.into_iter().try_for_each(|skill| rendered.skill(SKILLS, skill))?;
    // `read_file` refuses whatever git excludes, and so a skill's other files.
    if content.skills.iter().any(|skill| !skill.files.is_empty()) {
        rendered.wanted.blocks.insert(
            ".geminiignore".into(),
            [SKILLS, SHARED_SKILLS].map(|folder| format!("!{folder}/tempa-*/**\n")).concat(),
        );
    }
    Ok(())
}
