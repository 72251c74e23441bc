//! What an install leaves behind about each part: what it should look like, and how to undo it.

use std::fs;
use std::path::{Path, PathBuf};

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{InstallError, config_path, plan, state_dir};
use crate::disk::{self, AtPath, DiskError, RealPath, Replace};
use crate::files::{Entry, Outcome, Plan, Wanted, parse_toml};
use crate::harness::ENTRY_MARK;
use crate::lockdown::{Content, Deployment, DeploymentError, OWN_PART, Placed};
use crate::managed::stores::Layer;
use crate::profile::PublicKey;
use crate::system::System;
use crate::version::Version;

/// A hook starts Tempa, or calls its MCP server.
const MARKS: [&str; 2] = [ENTRY_MARK, r#""server":"tempa-hook""#];

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: Version<1>,
    pub fingerprint: String,
    pub binary: String,
    files: Vec<Placed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enrol_token: Option<String>,
}

impl Record {
    pub fn of(deployment: &Deployment, part: &str) -> Self {
        Self {
            version: Version,
            fingerprint: deployment.fingerprint(part),
            binary: deployment.binary.clone(),
            files: deployment.parts.get(part).cloned().unwrap_or_default(),
            enrol_token: None,
        }
    }

    pub fn exists(part: &str) -> bool {
        path(part).exists()
    }

    pub fn load(part: &str) -> Result<Option<Self>, InstallError> {
        let path = path(part);
        let parsed = disk::read(&path)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
        parsed.map_err(|error| InstallError::DamagedRecord { path, cause: error.to_string() })
    }

    pub fn save(&self, part: &str) -> Result<(), DiskError> {
        // Strings, lists and maps with string keys always serialise.
        write_if_changed(&path(part), &serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn names_endpoint(&self) -> bool {
        self.files.iter().any(|file| {
            matches!(&file.content, Content::Merged(settings) if settings["endpoint"].is_string())
        })
    }

    pub fn pins(&self, key: &PublicKey) -> bool {
        self.files.iter().any(|file| match &file.content {
            Content::Merged(settings) => settings["signing_keys"]
                .as_array()
                .is_some_and(|keys| keys.contains(&key.to_string().into())),
            _ => false,
        })
    }

    pub fn for_system(&self, part: &'static str) -> Result<Wanted, InstallError> {
        let mut wanted = self.wanted(|path| (!path.starts_with("~/")).then(|| path.to_owned()))?;
        for Placed { paths, content } in &self.files {
            if let (Content::Joining(settings), Some(path)) = (content, paths.get(&System::CURRENT))
            {
                let joining = joining(settings, &companys_own(part, path.as_ref())?);
                wanted
                    .entries
                    .entry(path.clone())
                    .or_default()
                    .extend(Entry::all_in(&joining, &MARKS));
            }
        }
        if let Some(token) = &self.enrol_token {
            wanted.entry(config_path(), Entry::member(&[], "enrol_token", token.as_str()));
        }
        Ok(wanted)
    }

    pub fn for_user(&self, home: &str) -> Result<Wanted, DeploymentError> {
        self.wanted(|path| Some(format!("{home}/{}", path.strip_prefix("~/")?)))
    }

    fn wanted(&self, place: impl Fn(&str) -> Option<String>) -> Result<Wanted, DeploymentError> {
        let mut wanted = Wanted::default();
        for Placed { paths, content } in &self.files {
            let Some(path) = paths.get(&System::CURRENT).and_then(|path| place(path)) else {
                continue;
            };
            match content {
                Content::Text(text) => wanted.file(path, text.as_str()),
                Content::Base64(text) => {
                    wanted.file(path, BASE64.decode(text.as_bytes()).map_err(DeploymentError::of)?)
                }
                Content::Merged(settings) => {
                    wanted.entries.entry(path).or_default().extend(Entry::all_in(settings, &MARKS));
                }
                // What it adds depends on the system's file.
                Content::Joining(_) => {}
            }
        }
        Ok(wanted)
    }
}

/// A TOML file as it would be without the installed pack, which may have begun an allow-list itself.
fn companys_own(part: &'static str, file: &Path) -> Result<Value, InstallError> {
    let (removal, real) = (plan(part, None)?, file.real().unwrap_or_default());
    let change = removal.changes.iter().find(|change| real == Path::new(&change.path));
    let settings = match change.filter(|change| change.outcome.writes()) {
        Some(change) => {
            let left = removal.bytes_for(&change.path).unwrap_or_default();
            parse_toml(&encoding_rs::UTF_8.decode(left).0).ok()
        }
        None => Layer::file(file).and_then(|layer| layer.settings.ok()),
    };
    Ok(settings.unwrap_or_default())
}

/// Those tables of `settings` that are among `theirs` too, and not just because of Tempa.
fn joining(settings: &Value, theirs: &Value) -> Value {
    let is_theirs = |(name, ours): &(&String, &Value)| {
        let table = theirs[*name].as_object();
        table.is_some_and(|table| {
            table.is_empty() || table.keys().any(|key| ours.get(key).is_none())
        })
    };
    let tables = settings.as_object().into_iter().flatten().filter(is_theirs);
    tables.map(|(name, ours)| (name, ours.clone())).collect()
}

fn path(part: &str) -> PathBuf {
    state_dir().join(format!("{part}.json"))
}

fn undo_dir(part: &str) -> PathBuf {
    state_dir().join("undo").join(part)
}

/// Spells `removal` out as plain files, which a pack's script can follow when the binary is gone.
pub fn save_undo(part: &str, removal: &Plan<'_>) -> Result<(), DiskError> {
    let (dir, mut count) = (undo_dir(part), 0);
    fs::create_dir_all(&dir).at("create", &dir)?;
    for change in removal.changes.iter().filter(|change| change.outcome != Outcome::Unchanged) {
        let (step, file) = (dir.join(count.to_string()), Path::new(&change.path));
        write_if_changed(&step.join("path"), change.path.as_bytes())?;
        write_if_changed(&step.join("installed"), &fs::read(file).at("read", file)?)?;
        match removal.bytes_for(&change.path) {
            Some(before) => write_if_changed(&step.join("before"), before)?,
            None => disk::remove(&step.join("before"))?,
        }
        count += 1;
    }
    let mut left_over =
        (count..).map(|index| dir.join(index.to_string())).take_while(|step| step.exists());
    left_over.try_for_each(|step| fs::remove_dir_all(&step).at("remove", &step))
}

pub fn forget(part: &str) -> Result<(), DiskError> {
    let dir = undo_dir(part);
    fs::remove_dir_all(&dir).optional_at("remove", &dir)?;
    disk::remove(&path(part))
}

/// The installed harnesses' records.
pub fn of_harnesses() -> impl Iterator<Item = (&'static str, Result<Option<Record>, InstallError>)>
{
    super::all_parts().filter(|part| *part != OWN_PART).map(|part| (part, Record::load(part)))
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
    if disk::read(path)?.as_deref() == Some(bytes) {
        Ok(())
    } else {
        Replace::SHARED.write(path, bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lockdown::pack::{Pack, Request, Target, WINDOWS_PROGRAM};

    /// A hook that stayed behind without its server would block every call.
    #[test]
    fn codexs_hooks_and_their_server_are_known_as_tempas_without_a_record() {
        let request = Request {
            target: Target::named("codex").unwrap(),
            program: "/opt/tempa".into(),
            windows_program: WINDOWS_PROGRAM.into(),
            organization: "Acme".into(),
            switches: Vec::new(),
            marketplace: None,
            allowed_mcp: Vec::new(),
            otel_endpoint: None,
            kept_hooks: Default::default(),
            own: Default::default(),
        };
        let files = Pack::new(&request).unwrap().files;
        let unmarked = ["requirements.toml", "managed_config.toml", "mcp-allow-list.toml"]
            .map(|name| parse_toml(std::str::from_utf8(&files[name]).unwrap()).unwrap())
            .iter()
            .flat_map(|settings| Entry::all_in(settings, &MARKS))
            .filter(|entry| entry.mark.is_none())
            .map(|entry| entry.value)
            .collect::<Vec<_>>();
        assert_eq!(unmarked, [true, true], "only the two switches, which a company may set too");
    }
}
