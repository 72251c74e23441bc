//! Wildcard matching, for one name and for the part of a path that is not literal.

use super::text::{self, ANY, CLASS, DEEP, STAR};

/// Whether the marked `pattern` matches all of `name`. An unknown value matches anything.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.chars(), name.chars());
    let mut last_star = None;
    loop {
        let matched = match pattern.next() {
            Some(c) if c == STAR || text::is_unknown(c) => {
                last_star = Some((pattern.clone(), name.clone()));
                continue;
            }
            Some(ANY) => name.next().is_some(),
            Some(CLASS) => name.next().is_some_and(|c| in_class(&mut pattern, c)),
            Some(c) => name.next() == Some(c),
            None if name.as_str().is_empty() => return true,
            None => false,
        };
        if !matched {
            let Some((after_star, rest)) = &mut last_star else { return false };
            if rest.next().is_none() {
                return false;
            }
            (pattern, name) = (after_star.clone(), rest.clone());
        }
    }
}

/// Consumes the rest of a class such as `[a-z]`, and tests `c` against it.
fn in_class(pattern: &mut std::str::Chars, c: char) -> bool {
    let rest = pattern.as_str();
    let body = rest.strip_prefix(['!', '^']).unwrap_or(rest);
    if let Some((_, after)) = body.split_once(":]]") {
        // A named class is taken to match, which errs toward finding more files.
        *pattern = after.chars();
        return true;
    }
    let Some((end, _)) = body.char_indices().skip(1).find(|(_, c)| *c == ']') else {
        return c == '[';
    };
    *pattern = body[end + 1..].chars();
    let members: Vec<char> = body[..end].chars().map(text::unmarked).collect();
    let found = members.contains(&c)
        || members.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&c));
    found == (body.len() == rest.len())
}

/// The components of a path from its first wildcard or unknown value on. Empty for a literal path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pattern(pub(super) Vec<String>);

/// How the paths that a [`Pattern`] stands for can lie, relative to one literal path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach {
    pub above: bool,
    pub equal: bool,
    pub below: bool,
}

impl Pattern {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_glob(&self) -> bool {
        self.0.iter().any(|component| component.contains(text::is_wildcard))
    }

    pub fn has_unknown(&self) -> bool {
        self.0.iter().any(|component| text::has_unknown(component))
    }

    /// Whether it reaches any depth, as `**` and the results of `find` do.
    pub fn is_deep(&self) -> bool {
        self.0.iter().any(|component| component == DEEP)
    }

    /// One test per component, of whether a shell would expand it to a given file name.
    pub fn steps(&self) -> impl Iterator<Item = impl Fn(&str) -> bool> {
        self.0.iter().map(|component| {
            move |name: &str| {
                (component.starts_with('.') || !name.starts_with('.')) && matches(component, name)
            }
        })
    }

    /// Compares with the components of a literal path that starts in the same folder.
    ///
    /// A wholly unknown component could be anything, so it counts only as the way to a known
    /// name: `$X/.ssh` reaches `home/dev/.ssh`, and `$X` reaches nothing.
    pub fn reach(&self, path: &[&str]) -> Reach {
        let mut reach = Reach { above: self.is_empty() && !path.is_empty(), ..Reach::default() };
        // `matched[n]`: the components so far can match the first `n` of `path`.
        let mut matched = vec![false; path.len() + 1];
        matched[0] = true;
        let mut is_vague = false;
        for component in &self.0 {
            reach.below |= matched[path.len()] && (!is_vague || path.is_empty());
            is_vague = component.chars().all(text::is_unknown);
            if component == DEEP || is_vague && component.contains(text::is_unknown_path) {
                let first = matched.iter().position(|found| *found).unwrap_or(matched.len());
                matched[first..].fill(true);
            } else {
                for (n, name) in path.iter().enumerate().rev() {
                    matched[n + 1] = matched[n] && matches(component, name);
                }
                matched[0] = false;
            }
        }
        if !is_vague {
            reach.equal = matched[path.len()];
            reach.above |= matched[..path.len()].contains(&true);
        }
        reach
    }
}
