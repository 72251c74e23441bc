//! What a renderer is given, and what it returns.

use std::collections::BTreeMap;

use super::markdown::{self, Frontmatter};
use crate::config::{Asset, AssetKind, Permission};
use crate::files::{File, Wanted};
use crate::profile::{Profile, ProfileAsset, ProfileError};

#[derive(Debug, thiserror::Error)]
#[error("a built-in template failed: {0}")]
pub struct RenderError(#[from] minijinja::Error);

/// The part of a profile that becomes files.
#[derive(Debug, Default)]
pub struct Content {
    /// Locked ones first.
    pub standards: Vec<ProfileAsset>,
    pub skills: Vec<Asset>,
    pub commands: Vec<Asset>,
    pub agents: Vec<Asset>,
    /// Without those in observe mode, which must block nothing.
    pub permissions: Vec<Permission>,
}

impl Content {
    pub fn of(profile: &Profile<'_>) -> Result<Self, ProfileError> {
        let plain = |kind| {
            Ok::<_, ProfileError>(
                profile.assets(kind)?.into_iter().map(|listed| listed.asset).collect(),
            )
        };
        let mut standards = profile.assets(AssetKind::Standard)?;
        standards.sort_by_key(|standard| !standard.locked);
        Ok(Self {
            standards,
            skills: plain(AssetKind::Skill)?,
            commands: plain(AssetKind::Command)?,
            agents: plain(AssetKind::Agent)?,
            permissions: profile
                .guardrails
                .permissions
                .iter()
                .filter(|permission| !permission.observe)
                .cloned()
                .collect(),
        })
    }

    /// The chosen standards as one text, for a model that has no files to read them from.
    pub fn standards_text(
        &self,
        chosen: impl Fn(&Asset) -> bool,
    ) -> Result<Option<String>, RenderError> {
        let standards: Vec<_> = self
            .standards
            .iter()
            .map(|standard| &standard.asset)
            .filter(|asset| chosen(asset))
            .collect();
        (!standards.is_empty()).then(|| markdown::standards(&standards)).transpose()
    }
}

#[derive(Debug, Default)]
pub struct Rendered {
    pub wanted: Wanted,
    /// For each standard, the file through which it reaches the model.
    pub carriers: BTreeMap<String, String>,
    /// What the harness cannot express, and was left out.
    pub dropped: Vec<String>,
}

impl Rendered {
    pub(super) fn markdown(
        &mut self,
        path: String,
        frontmatter: &Frontmatter,
        body: &str,
    ) -> Result<(), RenderError> {
        self.wanted.file(path, markdown::document(frontmatter, body)?);
        Ok(())
    }

    /// A skill in the Agent Skills format, with its other files, in `skills_folder`.
    pub(super) fn skill(&mut self, skills_folder: &str, skill: &Asset) -> Result<(), RenderError> {
        let folder = format!("{skills_folder}/{}", prefixed(skill));
        for file in &skill.files {
            self.wanted.files.insert(
                format!("{folder}/{}", file.path),
                File { bytes: file.bytes.clone(), executable: file.executable },
            );
        }
        self.markdown(format!("{folder}/SKILL.md"), &markdown::named(skill), &skill.body)
    }
}

/// The name that an asset has in a repo, which keeps it apart from the team's own.
pub fn prefixed(asset: &Asset) -> String {
    format!("tempa-{}", asset.name)
}
