//! Parses a file's package, imports and rules, with regorus's parser for each piece.
//!
//! regorus's own loop over them refuses some of what OPA accepts: overlapping keyword imports, an
//! import after a rule, a `contains` rule with several bodies, and a function with no body.

use std::num::NonZeroU32;

use regorus::unstable::{Package, Parser, Rule, RuleHead, Source};

use super::file::static_path;

pub struct Module {
    pub package: Package,
    pub imports: Vec<Import>,
    pub rules: Vec<Rule>,
}

pub struct Import {
    pub path: Vec<String>,
    pub alias: String,
    /// As written, without the keyword.
    pub text: String,
}

impl Module {
    /// Fails with regorus's message, which holds the position.
    pub fn parse(source: &Source) -> Result<Self, String> {
        let mut parser = Parser::new(source).map_err(text)?;
        parser.set_max_col(NonZeroU32::MAX);
        parser.enable_rego_v1().map_err(text)?;
        let package = parser.parse_package().map_err(text)?;
        let mut module = Self { package, imports: Vec::new(), rules: Vec::new() };
        loop {
            match parser.token_text() {
                "import" => module.imports.push(import(&mut parser)?),
                "default" => module.rules.push(parser.parse_default_rule().map_err(text)?),
                // A string has no text either, and must not pass for the end of the file.
                "" => {
                    return match parser.parse_expr() {
                        Ok(stray) => Err(stray.span().message("error", "expecting a rule")),
                        Err(error)
                            if error.to_string().ends_with("expecting expression")
                                && parser.token_text().is_empty() =>
                        {
                            Ok(module)
                        }
                        Err(error) => Err(text(error)),
                    };
                }
                _ => module.rules.push(rule(&mut parser)?),
            }
        }
    }

    /// With `import future.keywords.not`, a `not` covers its operands too.
    pub fn negates_whole_expressions(&self) -> bool {
        self.imports.iter().any(|import| import.path == ["future", "keywords", "not"])
    }
}

fn import(parser: &mut Parser) -> Result<Import, String> {
    parser.next_token().map_err(text)?;
    let target = parser.parse_expr().map_err(text)?;
    let path = static_path(&target)
        .filter(|path| matches!(path[0].as_str(), "data" | "input" | "future" | "rego"));
    let path = path.ok_or_else(|| {
        target.span().message("error", "an import is a path in `data` or `input`")
    })?;
    let mut import =
        Import { alias: path[path.len() - 1].clone(), path, text: target.span().text().to_owned() };
    if parser.token_text() == "as" {
        parser.next_token().map_err(text)?;
        let alias = parser.parse_expr().map_err(text)?;
        let Some([name]) = static_path(&alias).and_then(|path| <[String; 1]>::try_from(path).ok())
        else {
            return Err(alias.span().message("error", "expecting a name"));
        };
        import.text.extend([" as ", &name]);
        import.alias = name;
    }
    Ok(import)
}

fn rule(parser: &mut Parser) -> Result<Rule, String> {
    let head = parser.parse_rule_head().map_err(text)?;
    let bodies = parser.parse_rule_bodies().map_err(text)?;
    let (RuleHead::Compr { span, .. } | RuleHead::Set { span, .. } | RuleHead::Func { span, .. }) =
        &head;
    let mut span = span.clone();
    let problem = match &head {
        RuleHead::Compr { assign: None, .. } if bodies.is_empty() => {
            Some("a rule needs a body or a value")
        }
        // What regorus makes of `p[x]` and `p.q` with neither `contains` nor `if`.
        RuleHead::Set { refr, key, .. }
            if key.is_none()
                || span
                    .text()
                    .get(refr.span().text().len()..)
                    .is_some_and(|rest| rest.starts_with('[')) =>
        {
            Some("`contains` keyword is required for partial set rules")
        }
        RuleHead::Set { .. } if bodies.iter().any(|body| body.is_else) => {
            Some("a `contains` rule cannot have an `else`")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(span.message("error", problem));
    }
    span.end = bodies.last().map_or(span.end, |body| body.span.end);
    Ok(Rule::Spec { span, head, bodies })
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
