//! Claude Code's layout in a repo. Config folders use its formats, so little needs translating.

use super::ClaudeCode;
use crate::files::Entry;
use crate::harness::frontmatter::{Frontmatter, globs};
use crate::harness::render::prefixed;
use crate::harness::site::Site;
use crate::harness::{Content, RenderError, Rendered, Renderer};

pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

impl Renderer for ClaudeCode {
    /// It reads `AGENTS.md` only while there is no `CLAUDE.md`, which can change at any time.
    fn reads_standards(&self, _: &Site<'_>, path: &str) -> bool {
        path.starts_with(".claude/rules/") || ["AGENTS.md", "CLAUDE.md"].contains(&path)
    }

    fn render(&self, content: &Content, _: &Site<'_>) -> Result<Rendered, RenderError> {
        let mut rendered = Rendered::default();
        for standard in content.standards() {
            let path = format!(".claude/rules/{}.md", prefixed(standard));
            let mut frontmatter = Frontmatter::default().with_rest(standard, &[]);
            // It does not read Copilot's `applyTo`.
            let globs = globs(standard);
            if !standard.frontmatter.contains_key("paths") && !globs.is_empty() {
                frontmatter = frontmatter.with("paths", globs);
            }
            rendered.standard(standard, path, frontmatter, &standard.body)?;
        }
        for skill in &content.skills {
            rendered.skill(".claude/skills", skill)?;
        }
        for command in &content.commands {
            // Without a description, Claude Code would offer the first line: Tempa's note.
            let frontmatter =
                Frontmatter::described(command).with_rest(command, &["name", "description"]);
            rendered.markdown(
                format!(".claude/commands/{}.md", prefixed(command)),
                frontmatter,
                &command.body,
            )?;
        }
        for agent in &content.agents {
            let frontmatter = Frontmatter::named(agent).with_rest(agent, &["name", "description"]);
            rendered.markdown(
                format!(".claude/agents/{}.md", prefixed(agent)),
                frontmatter,
                &agent.body,
            )?;
        }
        for permission in &content.permissions {
            rendered.wanted.entry(
                LOCAL_SETTINGS,
                Entry::item(
                    &["permissions", &permission.decision.to_string()],
                    permission.rule.as_str(),
                ),
            );
        }
        Ok(rendered)
    }
}
