//! Standards, skills, commands and agents: Markdown with optional frontmatter.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use unicode_normalization::UnicodeNormalization;

use super::folder::Folder;
use super::formats::{check_slashes, check_typed};
use super::yaml::{Value, Yaml};
use super::{Issue, Location, SourceFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AssetKind {
    Standard,
    Skill,
    Command,
    Agent,
}

impl AssetKind {
    pub const ALL: [Self; 4] = [Self::Standard, Self::Skill, Self::Command, Self::Agent];

    /// The name of both its folder and its setting.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Standard => "standards",
            Self::Skill => "skills",
            Self::Command => "commands",
            Self::Agent => "agents",
        }
    }

    pub fn noun(self) -> &'static str {
        self.folder().trim_end_matches('s')
    }

    fn suffix(self) -> &'static str {
        if self == Self::Skill { "/SKILL.md" } else { ".md" }
    }

    pub fn path(self, name: &str) -> String {
        format!("{}/{name}{}", self.folder(), self.suffix())
    }

    /// The names of this kind that `folder` holds.
    pub(super) fn names_in(self, folder: &Folder) -> Vec<&str> {
        let prefix = format!("{}/", self.folder());
        let names = folder
            .below(&prefix)
            .filter_map(|(path, _)| path[prefix.len()..].strip_suffix(self.suffix()));
        names.filter(|name| !name.contains('/')).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Asset {
    pub name: String,
    #[serde(with = "as_json_text")]
    pub frontmatter: Map<String, Json>,
    pub body: String,
    /// A skill's other files.
    pub files: Vec<AssetFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AssetFile {
    /// Relative to the skill's folder.
    pub path: String,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Asset {
    pub(super) fn load(
        folder: &Folder,
        kind: AssetKind,
        name: &str,
        issues: &mut Vec<Issue>,
    ) -> Option<Self> {
        let path = kind.path(name);
        let source = folder.text(&path, issues)?;
        let (frontmatter, body) =
            split_frontmatter(&source).map_err(|issue| issues.push(issue)).ok()?;
        if body.trim().is_empty() {
            issues.push(Issue::warning(
                Location::start_of(&path),
                format!("this {} has no text", kind.noun()),
                "write it, or remove the file",
            ));
        }
        issues.extend(private_key_in(&path, body.as_bytes()));
        let files =
            if kind == AssetKind::Skill { files_beside(&path, folder, issues)? } else { vec![] };
        Some(Self {
            name: name.to_owned(),
            frontmatter,
            body: format!("{}\n", body.trim_start_matches('\n').trim_end()),
            files,
        })
    }

    /// One line on what it is for: the frontmatter's description, else its first line, else its name.
    pub fn description(&self) -> String {
        let first_line = || {
            self.body
                .lines()
                .map(|line| line.trim_start_matches('#').trim())
                .find(|line| !line.is_empty())
        };
        let text = self
            .frontmatter
            .get("description")
            .and_then(Json::as_str)
            .or_else(first_line)
            .unwrap_or(&self.name);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn files_beside(skill: &str, folder: &Folder, issues: &mut Vec<Issue>) -> Option<Vec<AssetFile>> {
    let prefix = skill.trim_end_matches("SKILL.md");
    let (mut files, mut spellings) = (Vec::new(), HashMap::new());
    for (path, file) in folder.below(prefix) {
        // A Mac may store an accent apart from its letter, where the skill's text has them as one.
        let name = String::from_iter(path[prefix.len()..].nfc());
        if let Some(other) = spellings.insert(name.to_lowercase(), path) {
            let message = format!("this and `{other}` are one file on macOS");
            issues.push(Issue::error(Location::start_of(path), message, "rename one of them"));
        }
        if path == skill {
            continue;
        }
        let bytes = if name.to_lowercase().ends_with(".md") {
            folder.text(path, issues)?.text.into_bytes()
        } else {
            as_script(path, &file.bytes).unwrap_or_else(|| file.bytes.clone())
        };
        issues.extend(private_key_in(path, encoding_rs::UTF_8.decode(&bytes).0.as_bytes()));
        files.push(AssetFile { path: name, bytes, executable: file.executable });
    }
    Some(files)
}

/// A Unix script does not run with a byte order mark or Windows line ends. PowerShell's may need both.
fn as_script(path: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let (text, path) = (SourceFile::decode(path, bytes).ok()?.text, path.to_lowercase());
    (path.ends_with(".sh") || (text.starts_with("#!") && !path.ends_with(".ps1")))
        .then(|| text.into_bytes())
}

/// A header with a line of Base64 after it, since a standard may well show the header alone.
fn private_key_in(path: &str, bytes: &[u8]) -> Option<Issue> {
    const HEADER_END: &[u8] = b"PRIVATE KEY-----";
    let has_body = |at: usize| {
        let body = bytes[at + HEADER_END.len()..].trim_ascii_start();
        body.get(..40).is_some_and(|start| {
            start.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
        })
    };
    memchr::memmem::find_iter(bytes, HEADER_END).any(has_body).then(|| {
        Issue::error(
            Location::start_of(path),
            "this holds a private key, which would be copied into every repo",
            "remove the key, and replace it if it was ever committed",
        )
    })
}

fn split_frontmatter(source: &SourceFile) -> Result<(Map<String, Json>, &str), Issue> {
    let text = &source.text;
    let mut offset = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        offset += line.len();
        (line.trim_end(), offset - line.len()..offset)
    });
    if !matches!(lines.find(|(line, _)| !line.is_empty()), Some(("---", _))) {
        return Ok((Map::new(), text));
    }
    let Some((_, closing)) = lines.find(|(line, _)| *line == "---") else {
        return Err(Issue::error(
            Location::start_of(&source.path),
            "the frontmatter never ends",
            "close it with a line that holds only `---`",
        ));
    };
    // The opening `---` is YAML too, and keeps the line numbers right.
    let yaml = Yaml::parse(&source.path, &text[..closing.start])?;
    if !yaml.is_null() && !matches!(yaml.value, Value::Map(_)) {
        let fix = "write `description: ...` between the `---` lines, or remove them";
        return Err(Issue::error(
            yaml.at(&source.path),
            "the frontmatter must hold keys and values",
            fix,
        ));
    }
    for key in ["paths", "applyTo"] {
        for pattern in yaml.get(key).into_iter().chain(yaml.items(key)) {
            let text = pattern.text().unwrap_or_default();
            check_typed(text).and(check_slashes(text)).map_err(|fix| {
                Issue::error(pattern.at(&source.path), "this pattern would match no file", fix)
            })?;
        }
    }
    let entries = yaml.entries().iter().filter(|(_, value)| !value.is_null());
    Ok((
        entries.map(|(key, value)| (key.name.clone(), value.to_json())).collect(),
        &text[closing.end..],
    ))
}

/// Profiles store assets in a format that cannot describe free-form values.
mod as_json_text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};
    use serde_json::{Map, Value};

    pub fn serialize<S: Serializer>(
        map: &Map<String, Value>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(map).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Map<String, Value>, D::Error> {
        serde_json::from_str(<&str>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
