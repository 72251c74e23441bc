//! Writes every node's profile into one signed bundle.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use super::{Checked, PublishError};
use crate::config::{AssetKind, Issue, Node};
use crate::profile::{Claims, NodeParts, Part, ProfileError, SigningKey, Writer};

impl Checked {
    /// Holds only the nodes that some repo gets, and only what they switch on. Equal input gives equal bytes.
    pub fn bundle(&self, claims: Claims, key: &SigningKey) -> Result<Vec<u8>, PublishError> {
        self.require_valid()?;
        self.require_packs()?;
        let mut builder = Builder {
            checked: self,
            writer: Writer::default(),
            nodes: HashMap::new(),
            assets: BTreeMap::new(),
            policies: BTreeMap::new(),
        };
        let default_node = builder.node(self.config.default_node())?;
        let repos = self
            .config
            .repos()
            .map(|(repo, node)| Ok((repo, builder.node(node)?)))
            .collect::<Result<Vec<_>, ProfileError>>()?;
        Ok(builder.writer.finish(
            default_node,
            repos,
            Claims { tenant: self.config.tenant.clone(), ..claims },
            key,
        )?)
    }

    /// A profile without its packs would quietly lack their guardrails.
    fn require_packs(&self) -> Result<(), PublishError> {
        let Some(pack) =
            self.config.nodes.iter().find_map(|node| node.settings.enabled("library").next())
        else {
            return Ok(());
        };
        let message = format!(
            "the library pack `{}` is not in this folder, so it cannot be bundled",
            pack.name
        );
        Err(PublishError::Invalid(vec![Issue::error(
            pack.at.clone(),
            message,
            "copy what you need from the pack into the folder, and take it out of `library`",
        )]))
    }
}

/// Remembers what it has written, so that the work grows with the config and not with nodes times assets.
struct Builder<'a> {
    checked: &'a Checked,
    writer: Writer,
    nodes: HashMap<&'a str, Part>,
    assets: BTreeMap<(AssetKind, &'a str), Part>,
    policies: BTreeMap<&'a str, Part>,
}

impl<'a> Builder<'a> {
    fn node(&mut self, node: &'a Node) -> Result<Part, ProfileError> {
        if let Some(part) = self.nodes.get(node.file.as_str()) {
            return Ok(*part);
        }
        // A valid config holds everything that its settings name.
        let content = &self.checked.config.content;
        let mut assets = Vec::new();
        for kind in AssetKind::ALL {
            for enabled in node.settings.enabled(kind.folder()) {
                let part = match self.assets.entry((kind, enabled.name)) {
                    Entry::Occupied(written) => *written.get(),
                    Entry::Vacant(entry) => *entry.insert(
                        self.writer.asset(&content.assets[&(kind, enabled.name.to_owned())])?,
                    ),
                };
                assets.push((kind, enabled.locked, part));
            }
        }
        let mut policies = Vec::new();
        for bundle in node.settings.enabled("policies").map(|enabled| enabled.name) {
            let part = match self.policies.entry(bundle) {
                Entry::Occupied(written) => *written.get(),
                Entry::Vacant(entry) => {
                    *entry.insert(self.writer.policy(&self.checked.bundles[bundle])?)
                }
            };
            policies.push((bundle, part));
        }
        let mcp_servers = node
            .settings
            .enabled("mcp")
            .map(|server| (server.name, &content.mcp_servers[server.name]))
            .collect();
        let (guardrails, preferences) = (&node.settings.guardrails(), &node.settings.preferences());
        let part = self.writer.node(&NodeParts {
            id: &node.id,
            guardrails,
            preferences,
            assets,
            policies,
            mcp_servers,
        })?;
        self.nodes.insert(&node.file, part);
        Ok(part)
    }
}
