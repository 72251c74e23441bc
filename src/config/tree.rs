//! The tenant and its nodes: who inherits from whom, and which node a repo belongs to.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::content::{Content, References};
use super::exception::{self, Exception, Scope};
use super::folder::{Folder, TENANT_FILE, misnamed, respelt};
use super::resolved::{Resolved, layers};
use super::shape::Shape;
use super::yaml::{Value, Yaml};
use super::{GroupRole, Issue, Location, RepoKey, catalog, closest, formats};

pub(super) const NODE_FILE: &str = "node.yaml";
const DEFAULT_PROFILE_TTL: u64 = 7 * 24 * 60 * 60;

/// A loaded config folder. While loading reported an error, parts of it are missing.
#[derive(Debug)]
pub struct Config {
    pub tenant: String,
    pub name: Option<String>,
    /// How long a control plane's profile lasts, in seconds.
    pub profile_ttl: u64,
    pub retention: Retention,
    pub groups: Vec<GroupRole>,
    /// The tenant's own level comes first; every node comes after its parent.
    pub nodes: Vec<Node>,
    pub content: Content,
    /// The tenant's and then the nodes', by file. Lapsed ones too.
    pub exceptions: Vec<Exception>,
    repos: BTreeMap<RepoKey, (usize, Location)>,
    default_node: usize,
}

/// How many days the control plane keeps telemetry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Retention {
    pub events: u64,
    pub aggregates: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { events: 90, aggregates: 396 }
    }
}

#[derive(Debug)]
pub struct Node {
    pub id: String,
    pub name: Option<String>,
    pub file: String,
    pub parent: Option<usize>,
    pub settings: Resolved,
    depth: usize,
    /// In `Config::exceptions`, those whose scope is this node.
    exceptions: Vec<usize>,
}

impl Config {
    /// Loads as much as it can, so that one run finds every issue.
    pub fn load(folder: &Folder) -> (Self, Vec<Issue>) {
        let mut issues = folder.issues.clone();
        let content = Content::load(folder, &mut issues);
        let tenant = read_yaml(folder, TENANT_FILE, &catalog::tenant_file(), &mut issues);
        let id = text_of(tenant.as_ref(), "id").unwrap_or_default().to_owned();
        let mut loader = Loader {
            config: Self {
                tenant: id.clone(),
                name: text_of(tenant.as_ref(), "name").map(str::to_owned),
                profile_ttl: text_of(tenant.as_ref(), "profile_ttl")
                    .and_then(formats::parse_duration)
                    .unwrap_or(DEFAULT_PROFILE_TTL),
                retention: tenant
                    .as_ref()
                    .and_then(|tenant| {
                        Retention::deserialize(tenant.get("retention_days")?.to_json()).ok()
                    })
                    .unwrap_or_default(),
                groups: Vec::new(),
                nodes: Vec::new(),
                content,
                exceptions: Vec::new(),
                repos: BTreeMap::new(),
                default_node: 0,
            },
            references: References::new(folder),
            ids: BTreeMap::new(),
            issues,
        };
        loader.add_level(id, TENANT_FILE, None, tenant.as_ref());
        loader.add_nodes(folder);
        if let Some(default_node) = tenant.as_ref().and_then(|tenant| tenant.get("default_node")) {
            loader.set_default(default_node);
        }
        loader.add_exceptions(folder);
        loader.issues.sort();
        (loader.config, loader.issues)
    }

    /// An issue if this is another tenant's config.
    pub fn check_tenant(&self, expected: &str) -> Option<Issue> {
        let message = format!("this config is for the tenant `{}`, not `{expected}`", self.tenant);
        (self.tenant != expected).then(|| {
            Issue::error(
                Location::start_of(TENANT_FILE),
                message,
                "change its `id`, or name the right tenant",
            )
        })
    }

    /// A node may share its id with the tenant, and then it is the one meant.
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.iter().rfind(|node| node.id == id)
    }

    pub fn default_node(&self) -> &Node {
        &self.nodes[self.default_node]
    }

    /// The node that lists this repo, if any does.
    pub fn node_listing(&self, repo: &RepoKey) -> Option<&Node> {
        self.repos.get(repo).map(|(index, _)| &self.nodes[*index])
    }

    /// Where in `nodes` the one is whose profile `repo` gets.
    pub(super) fn index_for(&self, repo: &RepoKey) -> usize {
        self.repos.get(repo).map_or(self.default_node, |(index, _)| *index)
    }

    /// Those whose scope names `node` itself.
    pub fn exceptions_for<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Exception> {
        node.exceptions.iter().map(|index| &self.exceptions[*index])
    }

    /// Those that hold for someone who works under `node`: in `repo`, or with none in any of its repos.
    pub fn exceptions_reaching(&self, node: &Node, repo: Option<&RepoKey>) -> Vec<&Exception> {
        let lineage = self.lineage(node);
        let reaches = |exception: &&Exception| {
            let top = &self.nodes[exception.top];
            match &exception.scope {
                Scope::Repo(own) => repo.map_or(top.file == node.file, |repo| repo == own),
                _ => lineage.iter().any(|level| level.file == top.file),
            }
        };
        self.exceptions.iter().filter(reaches).collect()
    }

    pub fn repos(&self) -> impl ExactSizeIterator<Item = (&RepoKey, &Node)> {
        self.repos.iter().map(|(repo, (index, _))| (repo, &self.nodes[*index]))
    }

    /// The levels that `node` inherits from, the tenant first and `node` last.
    pub fn lineage<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let mut lineage: Vec<_> =
            std::iter::successors(Some(node), |node| node.parent.map(|index| &self.nodes[index]))
                .collect();
        lineage.reverse();
        lineage
    }
}

struct Loader<'a> {
    config: Config,
    references: References<'a>,
    ids: BTreeMap<String, usize>,
    issues: Vec<Issue>,
}

impl Loader<'_> {
    fn add_nodes(&mut self, folder: &Folder) {
        let mut node_folders = Vec::new();
        for (path, _) in folder.below("nodes/") {
            let Some((parent, name)) = path.rsplit_once('/') else { continue };
            let spelling = respelt(name);
            if name == NODE_FILE {
                node_folders.push(parent);
            } else if [NODE_FILE, "node", "node.json", "node.txt"].contains(&spelling.as_str()) {
                self.issues.push(misnamed(path, &format!("{parent}/{NODE_FILE}")));
            } else if let Some(stem) = spelling.strip_suffix(".yaml")
                && exception::owner_folder(folder, path).is_none()
            {
                let fix = format!("if it describes a node, move it to {parent}/{stem}/{NODE_FILE}");
                self.issues.push(Issue::warning(
                    Location::start_of(path),
                    format!("only files named {NODE_FILE} are read here"),
                    fix,
                ));
            }
        }
        node_folders.sort();

        let shape = catalog::node_file();
        let mut by_folder = HashMap::new();
        for node_folder in node_folders {
            let file = format!("{node_folder}/{NODE_FILE}");
            let yaml = read_yaml(folder, &file, &shape, &mut self.issues);
            let mut above = node_folder.rmatch_indices('/').map(|(end, _)| &node_folder[..end]);
            let parent = above.find_map(|ancestor| by_folder.get(ancestor).copied()).unwrap_or(0);
            let index = self.config.nodes.len();
            by_folder.insert(node_folder, index);

            let id = text_of(yaml.as_ref(), "id")
                .or(node_folder.rsplit('/').next())
                .unwrap_or_default()
                .to_owned();
            let id_at = yaml
                .as_ref()
                .and_then(|yaml| yaml.get("id"))
                .map_or(Location::start_of(&file), |id| id.at(&file));
            self.claim_id(&id, id_at, index);
            self.add_level(id, &file, Some(parent), yaml.as_ref());
            for repo in yaml.iter().flat_map(|yaml| yaml.items("repos")) {
                self.claim_repo(repo, &file, index);
            }
        }
    }

    fn add_exceptions(&mut self, folder: &Folder) {
        self.config.exceptions = exception::load(folder, &self.config, &mut self.issues);
        for (index, exception) in self.config.exceptions.iter().enumerate() {
            if let Scope::Node(_) = exception.scope {
                self.config.nodes[exception.top].exceptions.push(index);
            }
        }
    }

    fn add_level(&mut self, id: String, file: &str, parent: Option<usize>, yaml: Option<&Yaml>) {
        let above = parent.map(|index| &self.config.nodes[index]);
        let depth = above.map_or(0, |above| above.depth + 1);
        let mut settings = above.map(|above| above.settings.clone()).unwrap_or_default();
        for layer in yaml.iter().flat_map(|yaml| layers(yaml, file, depth)) {
            self.references.check(&layer, &mut self.issues);
            settings.apply(&layer, &mut self.issues);
        }
        self.issues.extend(settings.check_observe(depth));
        let groups = yaml.iter().flat_map(|yaml| yaml.items("groups"));
        let groups = groups.filter_map(|group| serde_json::from_value(group.to_json()).ok());
        let node = parent.map(|_| id.clone());
        self.config.groups.extend(groups.map(|group| GroupRole { node: node.clone(), ..group }));
        self.config.nodes.push(Node {
            id,
            name: text_of(yaml, "name").map(str::to_owned),
            file: file.to_owned(),
            parent,
            settings,
            depth,
            exceptions: Vec::new(),
        });
    }

    fn claim_id(&mut self, id: &str, at: Location, index: usize) {
        if let Err(fix) = formats::check_name(id) {
            self.issues.push(Issue::error(
                at,
                "the folder's name cannot serve as this node's id",
                format!("add an `id`: {fix}"),
            ));
        } else if let Some(other) = self.ids.insert(id.to_owned(), index) {
            let message =
                format!("the id `{id}` is already used by {}", self.config.nodes[other].file);
            self.issues.push(Issue::error(at, message, "give each node its own `id`"));
        }
    }

    fn claim_repo(&mut self, repo: &Yaml, file: &str, index: usize) {
        let Some(key) = repo.text().and_then(RepoKey::from_remote) else { return };
        match self.config.repos.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert((index, repo.at(file)))),
            Entry::Occupied(entry) if entry.get().0 == index => {}
            Entry::Occupied(entry) => {
                let message =
                    format!("the repo {} is already listed at {}", entry.key(), entry.get().1);
                self.issues.push(Issue::error(
                    repo.at(file),
                    message,
                    "list each repo in one node only",
                ));
            }
        }
    }

    fn set_default(&mut self, yaml: &Yaml) {
        let id = yaml.text().unwrap_or_default();
        if let Some(index) = self.ids.get(id) {
            self.config.default_node = *index;
        } else if id != self.config.tenant {
            let meant = closest(id, self.ids.keys().map(String::as_str));
            let fix = meant.map_or(
                format!("add nodes/{id}/{NODE_FILE}, or name a node that exists"),
                |meant| format!("write `{meant}`"),
            );
            self.issues.push(Issue::error(
                yaml.at(TENANT_FILE),
                format!("there is no node `{id}`"),
                fix,
            ));
        }
    }
}

fn text_of<'a>(yaml: Option<&'a Yaml>, key: &str) -> Option<&'a str> {
    yaml?.get(key)?.text()
}

/// The parts of a YAML file that have the right shape.
pub(super) fn read_yaml(
    folder: &Folder,
    path: &str,
    shape: &Shape,
    issues: &mut Vec<Issue>,
) -> Option<Yaml> {
    let source = folder.text(path, issues)?;
    let mut yaml = Yaml::parse(path, &source.text).map_err(|issue| issues.push(issue)).ok()?;
    if yaml.is_null() {
        if source.text.trim().is_empty() {
            issues.push(Issue::warning(
                Location::start_of(path),
                "this file is empty",
                "if that is meant, say so in a comment",
            ));
        }
        yaml.value = Value::Map(Vec::new());
    }
    shape.conform(&mut yaml, path.rsplit('/').next().unwrap_or(path), path, issues);
    Some(yaml)
}
