//! Applies one level's settings to what it inherits, refusing what a higher level has ruled out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::catalog::{Kind, Setting};
use super::yaml::Yaml;
use super::{Issue, Location, closest};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Open,
    Extendable,
    Locked,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Extendable => "extendable",
            Self::Locked => "locked",
        }
    }
}

/// Where something was set. The tenant is at depth 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub at: Location,
    pub depth: usize,
}

/// One name in a list setting, one bundle, or one permission rule.
#[derive(Debug, Clone)]
pub struct Item {
    /// The key that it was listed under, such as `add`, `observe` or `deny`.
    pub list: &'static str,
    pub name: String,
    pub origin: Origin,
    /// Where it was made impossible to remove.
    pub fixed_at: Option<Location>,
}

/// A node that adds to a list shares the items that it inherits, and copies none.
#[derive(Debug, Clone, Default)]
pub struct Items(Vec<Arc<Item>>);

impl Items {
    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }
}

impl<'a> IntoIterator for &'a Items {
    type Item = &'a Item;
    type IntoIter = std::iter::Map<std::slice::Iter<'a, Arc<Item>>, fn(&Arc<Item>) -> &Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|item| item)
    }
}

/// One setting at one node, with the history that lower levels are checked against.
#[derive(Debug, Clone, Default)]
pub struct Slot {
    pub mode: Mode,
    /// Where `mode` was last tightened.
    pub mode_origin: Option<Origin>,
    /// The depth at which the setting first stopped being open.
    pub fixed_depth: Option<usize>,
    /// The levels that wrote `mode: open` themselves.
    pub opened_at: Vec<usize>,
    pub items: Items,
    /// Each value that it has had on the way down, the current one last.
    pub values: Vec<(Json, Origin)>,
}

/// One level's entry for one setting, already of the right shape.
pub struct Layer<'a> {
    pub setting: &'a Setting,
    pub yaml: &'a Yaml,
    pub file: &'a str,
    pub depth: usize,
}

impl Layer<'_> {
    fn origin(&self, yaml: &Yaml) -> Origin {
        Origin { at: yaml.at(self.file), depth: self.depth }
    }

    pub fn listed(&self, list: &'static str) -> impl Iterator<Item = Item> {
        self.yaml.items(list).iter().filter_map(move |item| {
            Some(Item {
                list,
                name: item.text()?.to_owned(),
                origin: self.origin(item),
                fixed_at: None,
            })
        })
    }
}

impl Slot {
    pub fn apply(&mut self, layer: &Layer<'_>, issues: &mut Vec<Issue>) {
        match &layer.setting.kind {
            Kind::Names(_) => {
                layer
                    .listed("remove")
                    .for_each(|item| issues.extend(self.remove(layer, item).err()));
                layer.listed("add").for_each(|item| issues.extend(self.add(layer, item).err()));
            }
            Kind::Permissions => {
                layer
                    .listed("deny")
                    .chain(layer.listed("ask"))
                    .for_each(|item| issues.extend(self.add(layer, item).err()));
            }
            Kind::Policies => self.add_bundles(layer, issues),
            Kind::Value { default, strictness, .. } => {
                issues.extend(
                    layer
                        .yaml
                        .get("value")
                        .and_then(|value| self.set(layer, value, default, strictness).err()),
                );
            }
        }

        let declared =
            layer.yaml.get("mode").and_then(|mode| Mode::deserialize(mode.to_json()).ok());
        if declared == Some(Mode::Open) {
            self.opened_at.push(layer.depth);
        }
        let mode = declared.unwrap_or(self.mode);
        if mode > Mode::Open {
            self.fixed_depth.get_or_insert(layer.depth);
            for item in self.items.0.iter_mut().filter(|item| item.fixed_at.is_none()) {
                Arc::make_mut(item).fixed_at = Some(layer.yaml.at(layer.file));
            }
        }
        if mode > self.mode {
            self.mode = mode;
            self.mode_origin = Some(layer.origin(layer.yaml));
        }
    }

    fn add(&mut self, layer: &Layer<'_>, item: Item) -> Result<(), Issue> {
        if self.items.iter().any(|known| known.name == item.name && known.list == item.list) {
            return Ok(());
        }
        if self.mode == Mode::Locked {
            return Err(self.refusal(
                layer,
                item.origin.at,
                &format!("`{}` cannot be added", item.name),
                "extendable",
            ));
        }
        self.items.0.push(item.into());
        Ok(())
    }

    fn remove(&mut self, layer: &Layer<'_>, item: Item) -> Result<(), Issue> {
        let Some(index) = self.items.iter().position(|known| known.name == item.name) else {
            let message = format!(
                "`{}` is not in `{}` here, so removing it does nothing",
                item.name, layer.setting.name
            );
            let meant = closest(&item.name, self.items.iter().map(|known| known.name.as_str()));
            let fix =
                meant.map_or("take it out of `remove`".into(), |meant| format!("write `{meant}`"));
            return Err(Issue::warning(item.origin.at, message, fix));
        };
        if let Some(fixed_at) = &self.items.0[index].fixed_at {
            let (name, setting, mode) = (&item.name, layer.setting.name, self.mode.name());
            let message = format!("`{name}` cannot be removed: `{setting}` is {mode} ({fixed_at})");
            return Err(Issue::error(
                item.origin.at,
                message,
                format!("take it out of `remove`, or make the setting open in {}", fixed_at.file),
            ));
        }
        self.items.0.remove(index);
        Ok(())
    }

    /// Bundles only ever tighten, so they may be added whatever the mode.
    fn add_bundles(&mut self, layer: &Layer<'_>, issues: &mut Vec<Issue>) {
        for item in layer.listed("observe").chain(layer.listed("bundles")) {
            match self.items.0.iter_mut().find(|known| known.name == item.name) {
                None => self.items.0.push(item.into()),
                Some(known) if known.origin.depth == layer.depth || known.list == item.list => {}
                Some(observed) if item.list == "bundles" => *observed = item.into(),
                Some(enforced) => issues.push(Issue::error(
                    item.origin.at,
                    format!(
                        "`{}` cannot be put in observe mode here: a higher level enforces it ({})",
                        item.name, enforced.origin.at
                    ),
                    format!("move the `observe` entry to {}", enforced.origin.at.file),
                )),
            }
        }
    }

    fn set(
        &mut self,
        layer: &Layer<'_>,
        yaml: &Yaml,
        default: &Json,
        strictness: &[Json],
    ) -> Result<(), Issue> {
        let (mut value, origin) = (yaml.to_json(), layer.origin(yaml));
        let current = self.values.last().map_or(default, |(current, _)| current);
        if value == *current && !self.values.is_empty() {
            return Ok(());
        }
        let rank = |value: &Json| strictness.iter().position(|known| known == value);
        match (self.mode, current, &mut value) {
            (Mode::Open, ..) => {}
            (_, current, value) if value == current => {}
            (Mode::Extendable, Json::Array(inherited), Json::Array(added)) => {
                added.retain(|item| !inherited.contains(item));
                added.splice(0..0, inherited.iter().cloned());
            }
            (Mode::Extendable, current, value) if rank(value) > rank(current) => {}
            (Mode::Extendable, ..) if !strictness.is_empty() => {
                return Err(self.refusal(
                    layer,
                    origin.at,
                    "the value can only be made stricter",
                    "open",
                ));
            }
            _ => return Err(self.refusal(layer, origin.at, "the value cannot be changed", "open")),
        }
        self.values.push((value, origin));
        Ok(())
    }

    fn refusal(&self, layer: &Layer<'_>, at: Location, what: &str, looser_mode: &str) -> Issue {
        let fixed_at = self.mode_origin.as_ref().map_or(&at, |origin| &origin.at);
        let message =
            format!("{what}: `{}` is {} ({fixed_at})", layer.setting.name, self.mode.name());
        let fix = format!("remove it here, or make the setting {looser_mode} in {}", fixed_at.file);
        Issue::error(at, message, fix)
    }
}
