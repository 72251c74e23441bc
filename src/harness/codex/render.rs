//! Codex's layout in a repo.

use minijinja::context;
use serde_json::json;

use super::Codex;
use super::config::Config;
use crate::harness::frontmatter::Frontmatter;
use crate::harness::render::{SHARED_SKILLS, document, joined, pointer, prefixed, section};
use crate::harness::site::Site;
use crate::harness::templates::{fill, fill_json};
use crate::harness::{Content, RenderError, Rendered, Renderer};

const SHARED_FILE: &str = "AGENTS.md";
/// Read in place of `AGENTS.md`, and by Codex alone.
const OVERRIDE_FILE: &str = "AGENTS.override.md";
const RULES_FILE: &str = ".codex/rules/tempa-permissions.rules";
/// Leaves room below Codex's own limit for the files of a repo's subfolders.
const BUDGET: usize = 24 << 10;

impl Renderer for Codex {
    fn reads_standards(&self, _: &Site<'_>, path: &str) -> bool {
        [SHARED_FILE, OVERRIDE_FILE].contains(&path)
    }

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        if !content.standards.is_empty() {
            instructions(&mut rendered, content, site)?;
        }
        rendered.skills_and_commands(SHARED_SKILLS, content, site)?;
        for agent in &content.agents {
            rendered.note_dropped("agent", agent, &[]);
            let values = context! { name => prefixed(agent).replace(['-', '.'], "_"), description => agent.description(), body => agent.body.as_str() };
            rendered.wanted.file(
                format!(".codex/agents/{}.toml", prefixed(agent)),
                fill("codex-agent.toml", values)?,
            );
        }
        let rules = rendered.prefix_rules(content);
        if !rules.is_empty() {
            rendered.wanted.file(RULES_FILE, fill_json("codex.rules", &json!({"rules": rules}))?);
            rendered.prompts_through(RULES_FILE, &rules);
        }
        Ok(rendered)
    }
}

/// The repo's own text, then standards in full while they fit, then a pointer to each of the rest.
fn instructions(
    rendered: &mut Rendered,
    content: &Content,
    site: &Site<'_>,
) -> Result<(), RenderError> {
    let theirs = site.foreign(SHARED_FILE);
    // Without a copy of it, the override would hide that file from Codex.
    if theirs.is_some() && site.is_private(SHARED_FILE) {
        rendered.notes.push(format!(
            "{SHARED_FILE} is private or leads out of the repo, so it is not copied; each session start hands the standards over"
        ));
        return Ok(());
    }
    let lead = theirs
        .as_deref()
        .map(str::trim_end)
        .filter(|text| !text.is_empty())
        .map(|text| format!("{text}\n\n"))
        .unwrap_or_default();
    let whole =
        |sections| Ok(lead.clone() + &document(Frontmatter::default(), &joined(sections)?)?);

    let full_path = |name: &str| format!(".codex/tempa-standards/{name}.md");
    let mut full: Vec<_> = content.standards().map(section).collect::<Result<_, _>>()?;
    let size = |sections: &[String]| sections.iter().map(String::len).sum::<usize>();
    let mut room = BUDGET.saturating_sub(whole(Vec::new())?.len());
    let mut in_full = full.len();
    if size(&full) > room {
        let pointers: Vec<_> = content
            .standards()
            .map(|standard| pointer(standard, &full_path(&standard.name)))
            .collect::<Result<_, _>>()?;
        let mut total = size(&pointers);
        let still_fits = |(full, pointer): &(&String, &String)| {
            total = total - pointer.len() + full.len();
            total <= room
        };
        in_full = full.iter().zip(&pointers).take_while(still_fits).count();
        full.splice(in_full.., pointers.into_iter().skip(in_full));
    }
    room = room.saturating_sub(size(&full));

    // Codex shows its model a skill's name, but not what it is for.
    let skills: Vec<_> = content
        .skills
        .iter()
        .map(|skill| json!({"name": prefixed(skill), "description": skill.description()}))
        .collect();
    full.extend(
        Some(fill_json("skill-index.md", &json!({"skills": skills}))?)
            .filter(|index| !skills.is_empty() && index.len() <= room),
    );

    let (text, shortened): (String, Vec<_>) =
        (whole(full)?, content.standards().skip(in_full).collect());
    let limit = Config::of(site.machine).instruction_bytes(site.root);
    let arrives_whole = text.len() <= limit;
    // Others would not know a file without carriers for theirs, and get the standards twice.
    let is_shareable = arrives_whole
        && theirs.is_none()
        && site.foreign(OVERRIDE_FILE).is_none()
        && site.suits_others(SHARED_FILE, shortened.is_empty().then_some(text.len()));
    let path = if is_shareable { SHARED_FILE } else { OVERRIDE_FILE };
    if theirs.is_some() {
        rendered.notes.push(format!("{SHARED_FILE} is the repo's own and is left alone; {OVERRIDE_FILE} repeats it before the standards"));
    }
    for standard in &shortened {
        rendered.markdown(full_path(&standard.name), Frontmatter::default(), &standard.body)?;
    }
    if !shortened.is_empty() {
        let names: Vec<_> = shortened.iter().map(|standard| standard.name.as_str()).collect();
        rendered.notes.push(format!(
            "standards that do not fit in {path}, and are only pointed to: {}",
            names.join(", ")
        ));
    }
    if text.len() > BUDGET {
        rendered
            .notes
            .push(format!("{path} has {} bytes, over its budget of {BUDGET}", text.len()));
    }
    // What Codex would cut off has no carrier, so the session start hands it over.
    if arrives_whole {
        rendered.carriers.extend(
            content.standards().map(|standard| (standard.name.clone(), vec![path.to_owned()])),
        );
    } else {
        let cause = match limit {
            0 => format!("Codex is set not to read {path} in this project"),
            _ => format!("Codex reads only {limit} bytes of {path}"),
        };
        rendered.notes.push(format!("{cause}, so each session start hands the standards over"));
    }
    rendered.wanted.file(path, text);
    Ok(())
}
