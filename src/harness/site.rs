//! Lays several harnesses out in one repo, so that each gives its model every standard once.
//!
//! Harnesses read each other's files. They render in a fixed order: one that reads an earlier one's
//! standards writes none of its own, and none picks a file that would reach another a second time.
//! All are rendered together every time, so taking one away moves its files to whoever needs them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::setup::read_json;
use super::templates::MARK;
use super::{ALL, Content, Harness, RenderError, Rendered};
use crate::disk::{self, RealPath};
use crate::machine::Machine;

/// What one harness sees of the repo and of the others while it renders.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub machine: &'a Machine,
    pub root: &'a Path,
    own: &'static dyn Harness,
    all: &'a [&'static dyn Harness],
    earlier: &'a [(&'static dyn Harness, Rendered)],
    seen: &'a Seen,
}

/// What the disk has answered. The same few questions come up for every asset and harness.
#[derive(Default)]
struct Seen {
    reachable: Answers<bool>,
    foreign: Answers<Option<String>>,
    links: Answers<Option<PathBuf>>,
    settings: Answers<Value>,
}

#[derive(Default)]
struct Answers<T>(RefCell<HashMap<PathBuf, T>>);

impl<T: Clone> Answers<T> {
    fn about(&self, path: PathBuf, look: impl FnOnce(&Path) -> T) -> T {
        self.0.borrow_mut().entry(path).or_insert_with_key(|path| look(path)).clone()
    }
}

pub fn render_all(
    machine: &Machine,
    root: &Path,
    content: &Content,
    all: &[&'static dyn Harness],
) -> Result<Vec<(&'static dyn Harness, Rendered)>, RenderError> {
    let (mut done, seen) = (Vec::new(), &Seen::default());
    for own in ALL.into_iter().filter(|harness| all.contains(harness)) {
        let rendered =
            own.render(content, &Site { machine, root, own, all, earlier: &done, seen })?;
        done.push((own, rendered));
    }
    Ok(done)
}

impl<'a> Site<'a> {
    /// The text of someone else's file at `path`. A link always is someone else's.
    pub fn foreign(&self, path: &str) -> Option<String> {
        self.seen.foreign.about(self.root.join(path), |full| {
            let metadata = fs::symlink_metadata(full).ok()?;
            let is_file = metadata.is_file();
            let bytes = match is_file {
                true => disk::read_sized(full, &metadata).unwrap_or_default(),
                false => full.is_file().then(|| fs::read(full).ok()).flatten().unwrap_or_default(),
            };
            let is_ours = is_file && memchr::memmem::find(&bytes, MARK.as_bytes()).is_some();
            (!is_ours).then(|| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        })
    }

    /// Whether a copy of the file at `path` would show it to more readers: it links to something
    /// that is not in the working tree, or is closed to users who can enter the repo.
    pub fn is_private(&self, path: &str) -> bool {
        let Ok(real) = self.root.join(path).real() else { return false };
        #[cfg(unix)]
        if let (Ok(root), Ok(file)) = (self.root.metadata(), real.metadata()) {
            use std::os::unix::fs::MetadataExt;
            if root.mode() & 0o001 != 0 && file.mode() & 0o004 == 0 {
                return true;
            }
        }
        !real.starts_with(self.root) || real.starts_with(self.root.join(".git"))
    }

    pub fn link_target(&self, path: &str) -> Option<PathBuf> {
        self.seen.links.about(self.root.join(path), |full| full.read_link().ok())
    }

    /// A JSON settings file, in the repo unless `path` is absolute. Null if it is missing or broken.
    pub fn settings(&self, path: impl AsRef<Path>) -> Value {
        self.seen.settings.about(self.root.join(path), read_json)
    }

    /// Whether an earlier harness renders this file.
    pub fn holds(&self, path: &str) -> bool {
        self.earlier.iter().any(|(_, rendered)| rendered.wanted.files.contains_key(path))
            && self.is_reachable(path)
    }

    /// An earlier harness's file through which this standard reaches the one that is rendering.
    pub fn carrier_of(&self, standard: &str) -> Option<&'a str> {
        let mut paths = self
            .earlier
            .iter()
            .filter_map(|(_, rendered)| rendered.carriers.get(standard)?.first());
        paths
            .find(|path| {
                self.own.reads_standards(self, path)
                    && self.is_reachable(path)
                    // Nobody else uses such a name. If someone does, session start hands the standard over.
                    && (path.contains("/tempa-") || self.foreign(path).is_none())
            })
            .map(String::as_str)
    }

    /// Whether standards of this size may go to `path`: each other harness that reads it still
    /// needs them, and gets them whole. `None` stands for a text that is shortened already.
    pub fn suits_others(&self, path: &str, size: Option<usize>) -> bool {
        let mut readers = self
            .all
            .iter()
            .filter(|other| **other != self.own && other.reads_standards(self, path));
        readers.all(|reader| {
            !self.is_served(*reader)
                && size.is_some_and(|size| size <= reader.about().max_standards_bytes)
        })
    }

    fn is_served(&self, harness: &'static dyn Harness) -> bool {
        let mut carriers = self
            .earlier
            .iter()
            .filter_map(|(_, rendered)| rendered.carriers.values().next()?.first());
        carriers.any(|path| harness.reads_standards(self, path))
    }

    /// False if the folder that `path` starts in is a link out of the repo, or another repo.
    fn is_reachable(&self, path: &str) -> bool {
        let Some((top, _)) = path.split_once('/') else { return true };
        self.seen.reachable.about(self.root.join(top), |top| {
            (!top.is_symlink() || top.real().is_ok_and(|real| real.starts_with(self.root)))
                && !top.join(".git").exists()
        })
    }
}
