//! What a config folder offers to its settings: assets, policy bundles and MCP servers.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::{self, Kind, Named};
use super::folder::{Folder, misnamed, respelt};
use super::resolve::{Item, Layer};
use super::tree::read_yaml;
use super::{Asset, AssetKind, Issue, Location, PACK_FILE, PackId, SourceFile, closest};

/// Each costs a look at every file, and a renamed folder can cause thousands of issues.
const MAX_SUGGESTIONS: usize = 100;

/// The folder under `policies/` that holds shared functions, and no decisions.
const LIBRARY: &str = "helpers";

#[derive(Debug, Default)]
pub struct Content {
    pub assets: BTreeMap<(AssetKind, String), Asset>,
    /// Every Rego file, tests included.
    pub policies: Vec<SourceFile>,
    /// The checked YAML of each `mcp/<name>.yaml`.
    pub mcp_servers: BTreeMap<String, serde_json::Value>,
}

impl Content {
    pub(super) fn load(folder: &Folder, issues: &mut Vec<Issue>) -> Self {
        let mut content = Self::default();
        for kind in AssetKind::ALL {
            let mut spellings = BTreeMap::new();
            for name in kind.names_in(folder) {
                if let Some(other) = spellings.insert(name.to_lowercase(), name) {
                    let message = format!(
                        "only letter case tells this from `{other}`, so they collide on macOS and Windows"
                    );
                    issues.push(Issue::error(
                        Location::start_of(kind.path(name)),
                        message,
                        "rename one of them",
                    ));
                }
                content.assets.extend(
                    Asset::load(folder, kind, name, issues)
                        .map(|asset| ((kind, name.to_owned()), asset)),
                );
            }
        }

        // A guardrail that is silently passed over is worse than an error.
        for (path, _) in folder.below("policies/") {
            let Some(stem) = path.to_ascii_lowercase().rfind(".rego").map(|end| &path[..end])
            else {
                continue;
            };
            match &path[stem.len()..] {
                ".rego" if bundle_of(path).is_some() => {
                    content.policies.extend(folder.text(path, issues))
                }
                ".rego" => issues.push(misnamed(path, &path.replacen('/', "/<bundle>/", 1))),
                ending if respelt(ending) == ".rego" => {
                    issues.push(misnamed(path, &format!("{stem}.rego")))
                }
                _ => {}
            }
        }

        let shape = catalog::mcp_file();
        for name in mcp_names(folder) {
            content.mcp_servers.extend(
                read_yaml(folder, &mcp_path(name), &shape, issues)
                    .map(|yaml| (name.to_owned(), yaml.to_json())),
            );
        }
        content
    }
}

/// Checks that settings name only what the folder holds.
pub(super) struct References<'a> {
    folder: &'a Folder,
    bundles: BTreeSet<&'a str>,
}

impl<'a> References<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        let rules = folder
            .below("policies/")
            .filter(|(path, _)| path.ends_with(".rego") && !path.ends_with("_test.rego"));
        Self {
            folder,
            bundles: rules
                .filter_map(|(path, _)| bundle_of(path))
                .filter(|bundle| *bundle != LIBRARY)
                .collect(),
        }
    }

    pub fn check(&self, layer: &Layer<'_>, issues: &mut Vec<Issue>) {
        match layer.setting.kind {
            Kind::Names(named) => {
                for item in layer.listed("add") {
                    issues.extend(self.check_name(named, item, issues.len() < MAX_SUGGESTIONS));
                }
            }
            Kind::Policies => issues.extend(
                layer
                    .listed("bundles")
                    .chain(layer.listed("observe"))
                    .filter_map(|item| self.check_bundle(item)),
            ),
            Kind::Permissions | Kind::Value { .. } => {}
        }
    }

    fn check_name(&self, named: Named, item: Item, suggests: bool) -> Option<Issue> {
        let (noun, path) = match named {
            Named::Asset(kind) => (kind.noun(), kind.path(&item.name)),
            Named::McpServer => ("MCP server", mcp_path(&item.name)),
            Named::LibraryPack => {
                let id = item.name.parse::<PackId>().ok().filter(|id| id.bundled().is_none())?;
                let manifest = format!("{}/{PACK_FILE}", id.path());
                let message =
                    format!("the library pack `{}` is not vendored, so it is unchecked", item.name);
                let fix = "check with the control plane, or copy it here with `tempa-admin config pull --vendor`";
                return (!self.folder.files.contains_key(&manifest))
                    .then(|| Issue::warning(item.origin.at, message, fix));
            }
        };
        if self.folder.files.contains_key(&path) {
            return None;
        } else if !suggests {
            return Some(missing(item, noun, &path, [], None));
        }
        let known = if let Named::Asset(kind) = named {
            kind.names_in(self.folder)
        } else {
            mcp_names(self.folder)
        };
        let is_meant = |other: &&String| respelt(other) == path.to_lowercase();
        let rename = self
            .folder
            .files
            .keys()
            .find(is_meant)
            .map(|other| format!("rename {other} to {path}"));
        Some(missing(item, noun, &path, known, rename))
    }

    fn check_bundle(&self, item: Item) -> Option<Issue> {
        if item.name == LIBRARY {
            let message =
                format!("`{LIBRARY}` is a library that every bundle can import, not a bundle");
            return Some(Issue::error(item.origin.at, message, "take it out of this list"));
        }
        let path = format!("policies/{}/*.rego", item.name);
        (!self.bundles.contains(item.name.as_str()))
            .then(|| missing(item, "policy bundle", &path, self.bundles.iter().copied(), None))
    }
}

fn missing<'a>(
    item: Item,
    noun: &str,
    path: &str,
    known: impl IntoIterator<Item = &'a str>,
    rename: Option<String>,
) -> Issue {
    let fix = rename
        .or_else(|| {
            closest(&item.name, known).map(|meant| format!("write `{meant}`, or add {path}"))
        })
        .unwrap_or_else(|| format!("add {path}, or take the name out of this list"));
    Issue::error(item.origin.at, format!("there is no {noun} `{}`", item.name), fix)
}

fn bundle_of(path: &str) -> Option<&str> {
    Some(path.strip_prefix("policies/")?.split_once('/')?.0)
}

fn mcp_path(name: &str) -> String {
    format!("mcp/{name}.yaml")
}

fn mcp_names(folder: &Folder) -> Vec<&str> {
    folder
        .below("mcp/")
        .filter_map(|(path, _)| path["mcp/".len()..].strip_suffix(".yaml"))
        .filter(|name| !name.contains('/'))
        .collect()
}
