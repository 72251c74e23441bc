//! What was found at a place in a config, in the forms that code hosts read.

use serde_json::json;
use tempa::config::{Issue, Location};

use crate::{markdown, output};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a pull request's comment
    Markdown,
    /// Annotations in GitHub Actions
    Github,
    Sarif,
}

#[derive(clap::Args)]
pub struct FormatArgs {
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub fn chosen(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

pub struct Finding {
    /// `error` or `warning`, which both hosts' forms take.
    pub level: &'static str,
    pub rule: &'static str,
    pub at: Location,
    pub message: String,
}

impl Finding {
    pub fn of(issue: &Issue) -> Self {
        let level = if issue.is_error() { "error" } else { "warning" };
        Self {
            level,
            rule: "config",
            at: issue.at.clone(),
            message: format!("{}. Fix: {}", issue.message, issue.fix),
        }
    }
}

/// Each path gets `prefix` in front.
pub fn print(format: Format, prefix: &str, findings: &[Finding], summary: &str) {
    match format {
        Format::Sarif => output::json(&sarif(prefix, findings)),
        Format::Github => {
            // Each is one line, so nobody's text can start a command of its own.
            let data =
                |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
            for Finding { level, rule, at, message } in findings {
                let file =
                    data(&[prefix, &at.file].concat()).replace(':', "%3A").replace(',', "%2C");
                say!(
                    "::{level} file={file},line={},col={},title=Tempa {rule}::{}",
                    at.line,
                    at.column,
                    data(message)
                );
            }
            say!("::notice title=Tempa::{}", data(summary));
        }
        Format::Markdown | Format::Text | Format::Json => {
            say!("**{}**\n", markdown::line(summary));
            for Finding { level, at, message, .. } in findings {
                say!(
                    "- {level} at {}: {}",
                    markdown::line(&format!("`{prefix}{at}`")),
                    markdown::line(message)
                );
            }
        }
    }
}

fn sarif(prefix: &str, findings: &[Finding]) -> serde_json::Value {
    let uri = |path: &str| {
        Vec::from_iter(path.split('/').map(|name| {
            url::form_urlencoded::byte_serialize(name.as_bytes())
                .collect::<String>()
                .replace('+', "%20")
        }))
        .join("/")
    };
    let result = |Finding { level, rule, at, message }: &Finding| {
        let place = json!({"artifactLocation": {"uri": uri(&[prefix, &at.file].concat())}, "region": {"startLine": at.line, "startColumn": at.column}});
        // Brackets would make a link, and braces a placeholder.
        let text = message
            .replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]")
            .replace('{', "{{")
            .replace('}', "}}");
        json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    };
    let rules: std::collections::BTreeSet<_> =
        findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<_> = rules.into_iter().map(|id| json!({"id": id})).collect();
    let driver = json!({"name": "Tempa", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": Vec::from_iter(findings.iter().map(result))}]})
}
