//! One parsed Rego file, and the bundle that its folder puts it in.

use std::num::NonZeroUsize;

use regorus::unstable::{Expr, Source, Span};

use super::module::Module;
use super::template;
use crate::config::{Issue, Location, SourceFile};

/// The folder of rules that bundles share. It decides nothing itself.
pub const LIBRARY: &str = "helpers";

/// How many columns regorus counts for a tab.
const TAB_WIDTH: u32 = 4;

pub struct File {
    pub path: String,
    pub bundle: String,
    pub package: Vec<String>,
    pub module: Module,
    source: Source,
}

pub fn is_test_file(path: &str) -> bool {
    path.ends_with("_test.rego")
}

impl File {
    pub fn bundle_of(path: &str) -> Option<&str> {
        Some(path.strip_prefix("policies/")?.split_once('/')?.0)
    }

    /// A folder's name may have hyphens, but a package's may not.
    pub fn package_of(bundle: &str) -> String {
        bundle.replace('-', "_")
    }

    pub fn parse(file: &SourceFile) -> Result<Self, Issue> {
        let start = || Location::start_of(&file.path);
        let Some(bundle) = Self::bundle_of(&file.path) else {
            let fix = "move it to a folder such as `policies/guard/`, and name its package after that folder";
            return Err(Issue::error(start(), "this policy is in no bundle", fix));
        };
        let (text, unlimited) = (template::expand(&file.text).into_owned(), NonZeroUsize::MAX);
        let source = Source::from_contents_with_limits(String::new(), text, unlimited, unlimited)
            .map_err(|error| Issue::error(start(), error.to_string(), "split the file"))?;
        let module =
            Module::parse(&source).map_err(|error| syntax_issue(&file.path, &source, &error))?;
        let package = static_path(&module.package.refr).unwrap_or_default();
        let parsed =
            Self { path: file.path.clone(), bundle: bundle.to_owned(), package, module, source };
        parsed.check_package()?;
        Ok(parsed)
    }

    fn check_package(&self) -> Result<(), Issue> {
        let expected = Self::package_of(&self.bundle);
        if is_test_file(&self.path) || self.package.first() == Some(&expected) {
            return Ok(());
        }
        let (package, bundle) = (self.package.join("."), &self.bundle);
        Err(Issue::error(
            self.locate(&self.module.package.span),
            format!(
                "package `{package}` is in the folder of bundle `{bundle}`, so it would never run or would change another bundle"
            ),
            format!("write `package {expected}`, or move the file to the folder of its own bundle"),
        ))
    }

    /// The text that spans refer to: the file's, with template strings written out.
    pub fn text(&self) -> &str {
        self.source.contents()
    }

    pub fn line(&self, number: u32) -> &str {
        self.source.line(number.saturating_sub(1))
    }

    pub fn locate(&self, span: &Span) -> Location {
        locate(&self.path, &self.source, span.line, span.col)
    }

    pub fn rule_span(&self, rule: usize) -> &Span {
        self.module.rules[rule].span()
    }

    /// How a decision names its rule: `bundle/file.rego:line`.
    pub fn rule_label(&self, rule: usize) -> String {
        let path = self.path.strip_prefix("policies/").unwrap_or(&self.path);
        format!("{path}:{}", self.rule_span(rule).line)
    }
}

/// One step of a reference after its first name.
#[derive(Clone, Copy)]
pub enum Segment<'a> {
    Name(&'a str),
    Computed(&'a Expr),
}

/// Splits `a.b[c]` into `a` and its segments.
pub fn split_reference(expr: &Expr) -> (&Expr, Vec<Segment<'_>>) {
    let (base, segment) = match expr {
        Expr::RefDot { refr, field, .. } => (refr, Segment::Name(field.0.text())),
        Expr::RefBrack { refr, index, .. } => match index.as_ref() {
            Expr::String { value: regorus::Value::String(name), .. }
            | Expr::RawString { value: regorus::Value::String(name), .. } => {
                (refr, Segment::Name(name))
            }
            computed => (refr, Segment::Computed(computed)),
        },
        _ => return (expr, Vec::new()),
    };
    let (root, mut segments) = split_reference(base);
    segments.push(segment);
    (root, segments)
}

/// The names that `segments` starts with.
pub fn leading_names<'a>(segments: &[Segment<'a>]) -> impl Iterator<Item = &'a str> {
    segments.iter().map_while(|segment| match segment {
        Segment::Name(name) => Some(*name),
        Segment::Computed(_) => None,
    })
}

/// The names of a reference that has nothing computed in it.
pub fn static_path(expr: &Expr) -> Option<Vec<String>> {
    let (root @ Expr::Var { .. }, segments) = split_reference(expr) else { return None };
    let path: Vec<_> = [root.span().text()]
        .into_iter()
        .chain(leading_names(&segments))
        .map(str::to_owned)
        .collect();
    (path.len() > segments.len()).then_some(path)
}

/// regorus gives its errors only as text: `--> :line:column`, an excerpt, then `error: cause`.
fn syntax_issue(path: &str, source: &Source, error: &str) -> Issue {
    let place =
        error.split_once("--> :").and_then(|(_, rest)| rest.lines().next()?.split_once(':'));
    let at = match place.map(|(line, column)| (line.parse(), column.parse())) {
        Some((Ok(line), Ok(column))) => locate(path, source, line, column),
        _ => Location::start_of(path),
    };
    let cause = error.lines().find_map(|line| line.strip_prefix("error: ")).unwrap_or(error.trim());
    if cause.contains("keyword is required") {
        let fix = "write `if` before each body and `contains` in each set rule; `opa fmt --write --v0-v1` does both";
        return Issue::error(
            at,
            format!("this is Rego v0, and policies must be Rego v1: {cause}"),
            fix,
        );
    }
    let line =
        source.contents().lines().nth((at.line as usize).saturating_sub(1)).unwrap_or_default();
    // What stands outside double quotes.
    let has = |sign: &str| line.split('"').step_by(2).any(|code| code.contains(sign));
    let fix = match () {
        () if has("'") => "put strings in double quotes",
        () if has("&&") => "put each condition on a line of its own: all must hold",
        () if has("||") => "write one rule for each alternative, or use `x in {a, b}`",
        () => "correct the syntax here or just before",
    };
    Issue::error(at, format!("this Rego does not parse: {cause}"), fix)
}

fn locate(path: &str, source: &Source, line: u32, wide_column: u32) -> Location {
    let mut width = 1;
    let before = source.line(line.saturating_sub(1)).chars().take_while(|&character| {
        width += if character == '\t' { TAB_WIDTH } else { 1 };
        width <= wide_column
    });
    Location::new(path, line, before.count() as u32 + 1)
}
