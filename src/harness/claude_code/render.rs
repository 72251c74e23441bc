//! Claude Code's layout in a repo. Config folders use its formats, so nothing needs translating.

use crate::files::Entry;
use crate::harness::render::prefixed;
use crate::harness::{Content, RenderError, Rendered, markdown};

pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub fn render(content: &Content) -> Result<Rendered, RenderError> {
    let mut rendered = Rendered::default();
    for standard in content.standards.iter().map(|standard| &standard.asset) {
        let path = format!(".claude/rules/{}.md", prefixed(standard));
        rendered.carriers.insert(standard.name.clone(), path.clone());
        rendered.markdown(path, &standard.frontmatter, &standard.body)?;
    }
    for skill in &content.skills {
        rendered.skill(".claude/skills", skill)?;
    }
    for command in &content.commands {
        // Without a description, Claude Code would offer the first line: Tempa's note.
        let mut frontmatter = markdown::named(command);
        frontmatter.shift_remove("name");
        rendered.markdown(
            format!(".claude/commands/{}.md", prefixed(command)),
            &frontmatter,
            &command.body,
        )?;
    }
    for agent in &content.agents {
        rendered.markdown(
            format!(".claude/agents/{}.md", prefixed(agent)),
            &markdown::named(agent),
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
