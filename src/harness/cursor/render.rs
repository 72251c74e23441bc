//! Cursor's layout in a repo.

use super::Cursor;
use crate::config::Asset;
use crate::harness::frontmatter::{self, Frontmatter};
use crate::harness::render::{SHARED_SKILLS, prefixed, skill_path};
use crate::harness::site::Site;
use crate::harness::{Content, RenderError, Rendered, Renderer};

const WRITING_TOOLS: [&str; 5] = ["Bash", "Edit", "MultiEdit", "NotebookEdit", "Write"];

impl Renderer for Cursor {
    fn reads_standards(&self, _: &Site<'_>, path: &str) -> bool {
        path.starts_with(".cursor/rules/") || path == "AGENTS.md"
    }

    fn render(&self, content: &Content, site: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        for standard in
            rendered.unshared_standards(content, site).into_iter().map(|standard| &standard.asset)
        {
            // Its reader is not YAML: quotes would become part of the globs.
            let frontmatter = match frontmatter::globs(standard) {
                globs if globs.is_empty() => {
                    Frontmatter::described(standard).with("alwaysApply", true)
                }
                globs => Frontmatter::described(standard)
                    .with_raw("globs", &frontmatter::comma_separated(&globs))
                    .with("alwaysApply", false),
            };
            rendered.standard(
                standard,
                format!(".cursor/rules/{}.mdc", prefixed(standard)),
                frontmatter,
                &standard.body,
            )?;
        }

        let is_a_skill_already = |asset: &&Asset| {
            [SHARED_SKILLS, ".claude/skills"]
                .iter()
                .any(|folder| site.holds(&skill_path(folder, asset)))
        };
        if content.skills.iter().any(|skill| is_a_skill_already(&skill)) {
            rendered.note_shared("skills");
        }
        for skill in content.skills.iter().filter(|skill| !is_a_skill_already(skill)) {
            rendered.skill(".cursor/skills", skill)?;
        }
        for command in content
            .commands
            .iter()
            .filter(|command| !site.holds(&skill_path(SHARED_SKILLS, command)))
        {
            let body = rendered.command_body(command, "$ARGUMENTS", true, &[])?;
            rendered.markdown(
                format!(".cursor/commands/{}.md", prefixed(command)),
                Frontmatter::default(),
                &body,
            )?;
        }
        for agent in content
            .agents
            .iter()
            .filter(|agent| !site.holds(&format!(".claude/agents/{}.md", prefixed(agent))))
        {
            rendered.note_dropped("agent", agent, &[]);
            let may_write = |tool: &String| {
                tool.starts_with("mcp__")
                    || WRITING_TOOLS.contains(&tool.split('(').next().unwrap_or_default())
            };
            let is_read_only =
                frontmatter::tools(agent).is_some_and(|tools| !tools.iter().any(may_write));
            rendered.markdown(
                format!(".cursor/agents/{}.md", prefixed(agent)),
                Frontmatter::named(agent).with("readonly", is_read_only),
                &agent.body,
            )?;
        }
        rendered.note_left_to_hook(&content.permissions);
        Ok(rendered)
    }
}
