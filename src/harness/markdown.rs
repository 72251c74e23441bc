//! Writes Markdown files from the templates in `templates/rendered/`.

use std::sync::LazyLock;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Map, Value};

use super::RenderError;
use super::render::prefixed;
use crate::config::Asset;

pub type Frontmatter = Map<String, Value>;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::empty();
    templates.set_loader(|name| {
        Ok(match name {
            "document" => Some(include_str!("../../templates/rendered/document.md.j2")),
            "standards" => Some(include_str!("../../templates/rendered/standards.md.j2")),
            _ => None,
        })
    });
    templates
});

/// Frontmatter first, then the note that the file is Tempa's, then the body.
pub fn document(frontmatter: &Frontmatter, body: &str) -> Result<String, RenderError> {
    let lines: Vec<_> = frontmatter
        .iter()
        .map(|(key, value)| format!("{}: {}", yaml(&key.as_str().into()), yaml(value)))
        .collect();
    Ok(TEMPLATES.get_template("document")?.render(context! { frontmatter => lines, body })?)
}

pub fn standards(standards: &[&Asset]) -> Result<String, RenderError> {
    let describe = |asset: &&Asset| serde_json::json!({"name": asset.name, "paths": globs(asset).join(", "), "body": asset.body});
    let standards: Vec<_> = standards.iter().map(describe).collect();
    Ok(TEMPLATES.get_template("standards")?.render(context! { standards => Serde(&standards) })?)
}

/// An asset's frontmatter with the `name` and `description` that skills and agents need.
pub fn named(asset: &Asset) -> Frontmatter {
    let mut frontmatter = Frontmatter::from_iter([
        ("name".into(), prefixed(asset).into()),
        ("description".into(), asset.description().into()),
    ]);
    for (key, value) in &asset.frontmatter {
        frontmatter.entry(key).or_insert_with(|| value.clone());
    }
    frontmatter
}

/// The files that a standard applies to; none means all.
pub fn globs(standard: &Asset) -> Vec<String> {
    standard.frontmatter.get("paths").map(list).unwrap_or_default()
}

/// A frontmatter value that is a list, or one string with commas outside any brackets.
pub fn list(value: &Value) -> Vec<String> {
    let mut depth = 0_usize;
    let mut is_separator = |c| {
        match c {
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    match value {
        Value::Array(items) => items.iter().flat_map(list).collect(),
        Value::String(text) => text
            .split(&mut is_separator)
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect(),
        _ => Vec::new(),
    }
}

/// One line of YAML: bare where that is safe, since some harnesses read only that, and else JSON.
fn yaml(value: &Value) -> String {
    let is_bare = |text: &&str| {
        text.starts_with(|c: char| c.is_alphabetic())
            && !text.ends_with(' ')
            && text.chars().all(|c| c.is_alphanumeric() || " -_.,/()';?!".contains(c))
            && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
                .iter()
                .any(|word| text.eq_ignore_ascii_case(word))
    };
    value.as_str().filter(is_bare).map_or_else(|| value.to_string(), str::to_owned)
}
