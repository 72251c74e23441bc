//! Checks that each exception names a rule which its level may lift.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Checked;
use crate::config::{Authority, Exception, Issue, Node, RuleSource, Scope, closest};
use crate::policy;

/// For each source of rules, the depth of the lowest level that sets it.
type Depths<'a> = HashMap<&'a RuleSource, usize>;

impl Checked {
    pub(super) fn authority_of(&self, node: &Node) -> Authority {
        let below_tenant = self.config.lineage(node).into_iter().skip(1);
        Authority {
            lineage: below_tenant.map(|level| level.id.clone()).collect(),
            depths: self.rule_sources(node),
        }
    }

    fn rule_sources(&self, node: &Node) -> Vec<(RuleSource, usize)> {
        node.settings.rule_sources(|pack| self.bundles_of(pack))
    }

    pub(super) fn check_exceptions(&self) -> Vec<Issue> {
        let config = &self.config;
        if config.exceptions.is_empty() {
            return Vec::new();
        }
        let rules = self.rules_by_id();
        let named: BTreeSet<_> = config.exceptions.iter().map(|each| &each.rule).collect();
        let named: HashSet<_> = named.iter().filter_map(|id| rules.get(*id)).flatten().collect();
        let at_node = Vec::from_iter(config.nodes.iter().map(|node| {
            let in_force = self.rule_sources(node).into_iter();
            Depths::from_iter(in_force.filter_map(|(source, at)| Some((*named.get(&source)?, at))))
        }));
        let in_subtree = self.with_those_below(at_node.clone());
        let has_unseen_packs = !self.unvendored_packs().is_empty();

        let check = |exception: &Exception| {
            let Some(sources) = rules.get(&exception.rule) else {
                return Some(unknown_rule(exception, &rules, has_unseen_packs));
            };
            let depths = match exception.scope {
                Scope::Repo(_) => &at_node[exception.top],
                Scope::Node(_) | Scope::Person(_) => &in_subtree[exception.top],
            };
            self.check_reach(exception, sources.iter().filter_map(|each| depths.get(each)).max())
        };
        config.exceptions.iter().filter_map(check).collect()
    }

    fn rules_by_id(&self) -> BTreeMap<String, HashSet<RuleSource>> {
        let own = policy::rule_ids(&self.config.content.policies)
            .map(|(bundle, id)| (id, RuleSource::Bundle(bundle.to_owned())));
        let of_packs = self.packs.values().flat_map(|(pack_id, checked)| {
            policy::rule_ids(&checked.pack.content.policies)
                .map(|(bundle, id)| (id, RuleSource::Bundle(pack_id.bundle_name(bundle))))
        });
        let sources = self.config.nodes.iter().flat_map(|node| self.rule_sources(node));
        let sources: HashSet<_> = sources.map(|(source, _)| source).collect();
        let permissions = sources.into_iter().filter_map(|source| match &source {
            RuleSource::Permission(_, rule) => Some((rule.clone(), source)),
            RuleSource::Bundle(_) => None,
        });
        let mut rules = BTreeMap::<_, HashSet<_>>::new();
        for (id, source) in own.chain(of_packs).chain(permissions) {
            rules.entry(id).or_default().insert(source);
        }
        rules
    }

    /// Every node comes after its parent, so one pass from the end gathers each subtree.
    fn with_those_below<'a>(&self, mut depths: Vec<Depths<'a>>) -> Vec<Depths<'a>> {
        for (index, node) in self.config.nodes.iter().enumerate().rev() {
            let Some(parent) = node.parent else { continue };
            for (source, depth) in depths[index].clone() {
                let lowest = depths[parent].entry(source).or_default();
                *lowest = depth.max(*lowest);
            }
        }
        depths
    }

    /// `set_at` is the depth of the lowest level that puts the rule in force in its scope.
    fn check_reach(&self, exception: &Exception, set_at: Option<&usize>) -> Option<Issue> {
        let Exception { rule, scope, rule_at, .. } = exception;
        let Some(set_at) = set_at else {
            return Some(Issue::warning(
                rule_at.clone(),
                format!("`{rule}` is not in force for {scope}, so this lifts nothing"),
                "correct the scope, or delete the file",
            ));
        };
        let lineage = self.config.lineage(&self.config.nodes[exception.grantor]);
        let (grantor, above) = lineage.split_last()?;
        let setter = above.get(*set_at)?;
        let folder = &setter.file[..setter.file.rfind('/').map_or(0, |slash| slash + 1)];
        Some(Issue::error(
            rule_at.clone(),
            format!(
                "`{}` cannot lift `{rule}`: a higher level set it ({})",
                grantor.id, setter.file
            ),
            format!("move the file to {folder}exceptions/"),
        ))
    }
}

fn unknown_rule(
    exception: &Exception,
    rules: &BTreeMap<String, HashSet<RuleSource>>,
    has_unseen_packs: bool,
) -> Issue {
    let (rule, at) = (&exception.rule, exception.rule_at.clone());
    let fix = closest(rule, rules.keys().map(String::as_str)).map_or(
        "give the id that `tempa policy check` shows, or delete the file if the rule is gone"
            .into(),
        |meant| format!("write `{meant}`"),
    );
    if has_unseen_packs {
        let message = format!("there is no rule `{rule}`, unless an unvendored pack has it");
        Issue::warning(at, message, fix)
    } else {
        Issue::error(at, format!("there is no rule `{rule}`"), fix)
    }
}
