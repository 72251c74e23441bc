//! Antigravity's layout in a repo, and its CLI's permission lists among the user's files.

use super::{ABOUT, Antigravity, PLUGIN_SERVER};
use crate::decide::OWN_MCP_SERVER;
use crate::files::Entry;
use crate::harness::frontmatter::{self, Frontmatter};
use crate::harness::render::{SHARED_SKILLS, document, pointer, prefixed};
use crate::harness::setup::path_text;
use crate::harness::site::Site;
use crate::harness::{Content, RenderError, Rendered, Renderer, Setup, own_tools};

/// About the 20,000 tokens that always-on rules share.
const ALWAYS_ON_BYTES: usize = 80_000;

const TOOLS: [(&str, &str); 10] = [
    ("Bash", "run_command"),
    ("Edit", "replace_file_content"),
    ("Glob", "find_by_name"),
    ("Grep", "grep_search"),
    ("LS", "list_dir"),
    ("MultiEdit", "multi_replace_file_content"),
    ("Read", "view_file"),
    ("WebFetch", "read_url_content"),
    ("WebSearch", "search_web"),
    ("Write", "write_to_file"),
];

impl Renderer for Antigravity {
    fn reads_standards(&self, _: &Site<'_>, path: &str) -> bool {
        path.starts_with(".agents/rules/") || ["AGENTS.md", "GEMINI.md"].contains(&path)
    }

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        standards(&mut rendered, content, site)?;
        rendered.skills_and_commands(SHARED_SKILLS, content, site)?;
        for agent in &content.agents {
            // An unknown tool's name can hang a subagent.
            rendered.note_dropped("agent", agent, &frontmatter::TOOL_KEYS);
            let frontmatter = Frontmatter::named(agent)
                .with("subagent", true)
                .with("mainAgent", false)
                .with_some("tools", rendered.agent_tools(agent, &TOOLS));
            rendered.markdown(
                format!(".agents/agents/{}.md", prefixed(agent)),
                frontmatter,
                &agent.body,
            )?;
        }
        let settings = path_text(&Self::cli_settings(site.machine));
        // Or it asks before every call.
        let server = if self.has_plugin(site.machine) { PLUGIN_SERVER } else { OWN_MCP_SERVER };
        // By name, since the same server also offers the proxied ones.
        for tool in own_tools::ALL {
            let rule = format!("mcp({server}/{tool})");
            rendered.user_rules.entry(&settings, Entry::item(&["permissions", "allow"], rule));
        }
        for rule in rendered.prefix_rules(content) {
            rendered.user_rules.entry(
                &settings,
                Entry::item(
                    &["permissions", &rule.decision.to_string()],
                    format!("command({})", rule.prefix),
                ),
            );
        }
        Ok(rendered)
    }
}

fn standards(
    rendered: &mut Rendered,
    content: &Content,
    site: &Site<'_>,
) -> Result<(), RenderError> {
    let mut always_on_bytes = 0;
    for listed in rendered.unshared_standards(content, site) {
        let (standard, globs) = (&listed.asset, frontmatter::globs(&listed.asset));
        let is_always_on = listed.locked || globs.is_empty();
        // A rule without a trigger is dropped silently, and its globs must be one quoted string.
        let frontmatter = match is_always_on {
            true => Frontmatter::described(standard).with("trigger", "always_on"),
            false => Frontmatter::described(standard).with("trigger", "glob").with_raw(
                "globs",
                &serde_json::json!(frontmatter::comma_separated(&globs)).to_string(),
            ),
        };
        let mut body = standard.body.clone();
        if body.len() > ABOUT.max_standards_bytes / 2
            && document(frontmatter.clone(), &body)?.len() > ABOUT.max_standards_bytes
        {
            let full_path = format!(".agents/tempa-standards/{}.md", standard.name);
            rendered.notes.push(format!(
                "standard {}: over {} bytes, so its rule points to {full_path}",
                standard.name, ABOUT.max_standards_bytes
            ));
            body = pointer(standard, &full_path)?.trim_start().to_owned();
            rendered.markdown(full_path, Frontmatter::default(), &standard.body)?;
        }
        always_on_bytes += if is_always_on { body.len() } else { 0 };
        rendered.standard(
            standard,
            format!(".agents/rules/{}.md", prefixed(standard)),
            frontmatter,
            &body,
        )?;
    }
    if always_on_bytes > ALWAYS_ON_BYTES {
        rendered.notes.push("the always-on standards exceed about 20,000 tokens, so Antigravity turns the largest into pointers".into());
    }
    Ok(())
}
