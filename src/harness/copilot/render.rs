//! GitHub Copilot's layout in a repo.

use super::Copilot;
use crate::harness::frontmatter::{self, Frontmatter};
use crate::harness::render::prefixed;
use crate::harness::site::Site;
use crate::harness::{Content, RenderError, Rendered, Renderer};

impl Renderer for Copilot {
    fn reads_standards(&self, _: &Site<'_>, path: &str) -> bool {
        [".github/instructions/", ".claude/rules/"].iter().any(|folder| path.starts_with(folder))
            || ["AGENTS.md", "CLAUDE.md", "GEMINI.md"].contains(&path)
    }

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        for standard in
            rendered.unshared_standards(content, site).into_iter().map(|standard| &standard.asset)
        {
            let globs = standard
                .frontmatter
                .get("applyTo")
                .map_or_else(|| frontmatter::globs(standard), frontmatter::list);
            let apply_to = if globs.is_empty() {
                "**".to_owned()
            } else {
                frontmatter::comma_separated(&globs)
            };
            let frontmatter = Frontmatter::described(standard)
                .with("applyTo", apply_to)
                .with_rest(standard, &["description", "applyTo", "paths"]);
            rendered.standard(
                standard,
                format!(".github/instructions/{}.instructions.md", prefixed(standard)),
                frontmatter,
                &standard.body,
            )?;
        }
        // Of skills and agents with one name Copilot offers one, and prefers these.
        rendered.skills_and_commands(".github/skills", content, site)?;
        for agent in &content.agents {
            // It knows Claude Code's names for tools, but not for models.
            rendered.note_dropped("agent", agent, &frontmatter::TOOL_KEYS);
            let frontmatter =
                Frontmatter::named(agent).with_some("tools", frontmatter::tools(agent));
            rendered.markdown(
                format!(".github/agents/{}.agent.md", prefixed(agent)),
                frontmatter,
                &agent.body,
            )?;
        }
        rendered.note_left_to_hook(&content.permissions);
        Ok(rendered)
    }
}
