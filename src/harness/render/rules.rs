//! Permission rules for harnesses whose own rules only match how a command starts.

use serde::Serialize;

use super::{Content, Rendered};
use crate::config::{CommandWords, Decision, Permission, PermissionRule};

/// A shell permission rule, as words that a command starts with.
#[derive(Debug, Serialize)]
pub(in crate::harness) struct PrefixRule<'a> {
    pub rule: &'a str,
    pub words: Vec<&'a str>,
    pub prefix: String,
    pub decision: Decision,
}

impl<'a> PrefixRule<'a> {
    /// `None` if a prefix cannot say it, or would deny more than it does.
    pub(in crate::harness) fn of(permission: &'a Permission) -> Option<Self> {
        let Ok(PermissionRule::Shell(Some(pattern))) = PermissionRule::parse(&permission.rule)
        else {
            return None;
        };
        let CommandWords { words, .. } = CommandWords::of(pattern)
            .filter(|command| command.is_prefix || permission.decision == Decision::Ask)?;
        let (rule, decision) = (permission.rule.as_str(), permission.decision);
        Some(Self { rule, prefix: words.join(" "), words, decision })
    }
}

impl Rendered {
    /// The rules that a prefix can express. An exact ask becomes one, and so asks a little more
    /// often; an exact deny does not, since it would forbid more than its source.
    pub(in crate::harness) fn prefix_rules<'a>(
        &mut self,
        content: &'a Content,
    ) -> Vec<PrefixRule<'a>> {
        let (rules, rest): (Vec<_>, Vec<_>) = content
            .permissions
            .iter()
            .map(|permission| PrefixRule::of(permission).ok_or(permission))
            .partition(Result::is_ok);
        self.note_left_to_hook(rest.into_iter().filter_map(Result::err));
        rules.into_iter().flatten().collect()
    }

    pub(in crate::harness) fn note_left_to_hook<'a>(
        &mut self,
        permissions: impl IntoIterator<Item = &'a Permission>,
    ) {
        let rules: Vec<_> =
            permissions.into_iter().map(|permission| permission.rule.as_str()).collect();
        if !rules.is_empty() {
            self.notes
                .push(format!("permission rules that only the hook applies: {}", rules.join(", ")));
        }
    }

    pub(in crate::harness) fn prompts_through(&mut self, path: &str, rules: &[PrefixRule<'_>]) {
        let asks = rules.iter().filter(|rule| rule.decision == Decision::Ask);
        self.prompts = Some((
            path.to_owned(),
            asks.map(|rule| rule.words.iter().map(|word| (*word).to_owned()).collect()).collect(),
        ));
    }
}
