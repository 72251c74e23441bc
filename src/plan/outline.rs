//! Compiles an outline in Markdown to a plan. Only comments are dropped: other text is context.

use super::{FilesAllowed, Mistake, Plan, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Section {
    Goal,
    Context,
    Ideas,
    Steps,
}

impl Section {
    fn named(title: &str) -> Option<Self> {
        let words = title.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        match Vec::from_iter(words).join(" ").to_lowercase().as_str() {
            "goal" | "goals" => Some(Self::Goal),
            "context" => Some(Self::Context),
            "ideas" => Some(Self::Ideas),
            "steps" | "plan" | "final plan" => Some(Self::Steps),
            _ => None,
        }
    }
}

/// A paragraph, or a list item with all that is nested in it.
struct Block {
    section: Section,
    line: usize,
    /// How far its marker is indented. `None` for a paragraph.
    item_at: Option<usize>,
    is_step: bool,
    text: String,
    files: Vec<String>,
}

pub fn compile(markdown: &str) -> Result<Plan, Mistake> {
    let mut plan = Plan::default();
    let mut goal = Vec::new();
    for block in blocks(markdown)? {
        let text = block.text.trim().to_owned();
        if block.is_step {
            let id = plan.steps.len() as u64 + 1;
            let place = format!("line {}, step {id}", block.line);
            if text.is_empty() {
                let mistake = Mistake::new("it has no description", "say what the step is to do");
                return Err(mistake.within(&place));
            }
            if let Some(entry) = block.files.iter().find(|entry| entry.contains('`')) {
                let fix = "list only paths there, with commas between them";
                let mistake = Mistake::new(format!("\"{entry}\" is more than a path"), fix);
                return Err(mistake.within(&format!("{place}: `Files`")));
            }
            let files_allowed = FilesAllowed::parse(&block.files)
                .map_err(|mistake| mistake.within(&format!("{place}: `Files`")))?;
            plan.steps.push(Step { id, description: text, files_allowed });
        } else if !text.is_empty() {
            match block.section {
                Section::Goal => goal.push(text),
                Section::Ideas => plan.ideas.push(text),
                Section::Context | Section::Steps => plan.context.push(text),
            }
        }
    }
    plan.goal = goal.join("\n");
    if plan.goal.is_empty() {
        return Err(Mistake::new("it has no goal", "add a heading `# Goal`, and a sentence below"));
    }
    if plan.steps.is_empty() {
        let fix = "add a heading `# Steps`, and a list below that is numbered `1.`, `2.`";
        return Err(Mistake::new("it has no numbered steps", fix));
    }
    Ok(plan.sealed())
}

fn blocks(markdown: &str) -> Result<Vec<Block>, Mistake> {
    let lines = Vec::from_iter(markdown.lines().map(str::trim_end));
    let (mut blocks, mut section) = (Vec::<Block>::new(), Section::Context);
    let mut section_depth = 0;
    // Whether the last block can go on, and whether a blank line has come since.
    let (mut is_open, mut has_gap) = (false, false);
    let mut fence: Option<(usize, &str)> = None;
    let mut comment: Option<usize> = None;
    for (index, line) in lines.iter().enumerate() {
        let text = line.trim_start();
        // A step that is commented out must not run.
        let is_closed = text.contains("-->");
        let is_comment = text.starts_with("<!--") && (!is_closed || text.ends_with("-->"));
        if comment.is_some() || (is_comment && fence.is_none()) {
            comment = comment.or(Some(index)).filter(|_| !is_closed);
            continue;
        }
        let indent = line[..line.len() - text.len()].replace('\t', "    ").chars().count();
        let is_code = fence.is_some();
        fence = match (fence, fence_of(text)) {
            (Some((_, opening)), Some(mark)) if mark == text && mark.starts_with(opening) => None,
            (None, Some(mark)) => Some((index, mark)),
            (fence, _) => fence,
        };
        let mut last = blocks.last_mut().filter(|_| is_open);
        if let Some(last) = last.as_mut().filter(|_| is_code) {
            last.text.extend(["\n", line]);
            continue;
        }
        if text.is_empty() || is_rule(text) {
            has_gap = true;
            continue;
        }
        let is_nested =
            last.as_ref().and_then(|last| last.item_at).is_some_and(|at| indent > at + 1);
        let item = list_item(text);
        let is_underlined = item.is_none() && lines.get(index + 1).is_some_and(|it| is_rule(it));
        let title = text.strip_prefix('#').filter(|_| !is_nested).or(is_underlined.then_some(text));
        if let Some(named) = title.and_then(Section::named) {
            (section, section_depth, is_open) = (named, depth(text), false);
            continue;
        }
        let is_heading = !is_nested && text.starts_with('#') && text.contains("# ");
        // Numbered lines under another heading, such as risks, are not steps. Subheadings keep them.
        if is_heading && depth(text) <= section_depth {
            section = Section::Context;
        }
        let body = item.map_or(text, |(_, body)| body);
        let is_step = section == Section::Steps && item.is_some_and(|(is_numbered, _)| is_numbered);
        match (last, files_of(body)) {
            (Some(last), Some(files)) if last.is_step && (is_nested || !is_step) => {
                last.files.extend(files);
            }
            (Some(last), _) if is_nested || (last.is_step && !is_step && !is_heading) => {
                last.text.extend(["\n", line]);
            }
            (Some(last), _) if !has_gap && item.is_none() && !is_heading => {
                last.text.extend(["\n", line]);
            }
            _ => blocks.push(Block {
                section,
                line: index + 1,
                item_at: item.map(|_| indent),
                is_step,
                text: if is_heading { text.trim_matches('#') } else { body }.to_owned(),
                files: Vec::new(),
            }),
        }
        (is_open, has_gap) = (!is_heading, false);
    }
    if let Some(index) = comment {
        let what = format!("line {}: this comment never ends", index + 1);
        return Err(Mistake::new(what, "close it with `-->`"));
    }
    match fence {
        None => Ok(blocks),
        Some((index, mark)) => Err(Mistake::new(
            format!("line {}: this code block never ends", index + 1),
            format!("close it with a line of {mark}"),
        )),
    }
}

fn depth(heading: &str) -> usize {
    // An underlined one has no signs.
    heading.chars().take_while(|c| *c == '#').count().max(1)
}

fn fence_of(text: &str) -> Option<&str> {
    let sign = text.chars().next().filter(|c| "`~".contains(*c))?;
    let rest = text.trim_start_matches(sign);
    Some(&text[..text.len() - rest.len()]).filter(|mark| mark.len() >= 3 && !rest.contains('`'))
}

/// A line across the page, or under a heading.
fn is_rule(text: &str) -> bool {
    text.len() >= 3 && ['-', '=', '*'].iter().any(|sign| text.trim_matches(*sign).is_empty())
}

/// Whether it is numbered, and its text.
fn list_item(text: &str) -> Option<(bool, &str)> {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = after_digits.len() < text.len();
    let markers: &[char] = if is_numbered { &['.', ')'] } else { &['-', '*', '+', '•'] };
    let rest = after_digits.strip_prefix(markers)?;
    // People leave out the space after a number, but `1.5 GB` is no item.
    let is_item =
        rest.chars().next().is_none_or(|c| c.is_whitespace() || (is_numbered && c.is_alphabetic()));
    is_item.then(|| (is_numbered, rest.trim_start()))
}

/// The paths in a line such as ``Files: `src/a.rs`, tests``.
fn files_of(text: &str) -> Option<Vec<String>> {
    let (label, list) = text.split_once(':')?;
    let name = label.trim_matches(|c: char| c.is_whitespace() || "*_".contains(c));
    if !name.eq_ignore_ascii_case("files") {
        return None;
    }
    let mut open_braces = 0;
    let is_separator = |c| {
        open_braces += i32::from(c == '{') - i32::from(c == '}');
        matches!(c, ',' | ';') && open_braces == 0
    };
    let is_bold = label.starts_with("**") && !label.ends_with("**");
    let paths = list.strip_prefix("**").filter(|_| is_bold).unwrap_or(list).split(is_separator);
    let paths = paths
        .map(|path| path.trim().trim_matches(['`', '"', '“', '”']))
        .filter(|path| !path.is_empty());
    // A bare label introduces a list, which stays in the description.
    Some(Vec::from_iter(paths.map(str::to_owned))).filter(|paths| !paths.is_empty())
}
