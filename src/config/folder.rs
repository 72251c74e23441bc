//! Reads the files of a config folder that Tempa uses, and no others.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::exception::{EXCEPTIONS, is_meant_for_exceptions};
use super::library::VENDORED;
use super::{Issue, Location, MAX_ARCHIVE_BYTES, SourceFile};
use crate::digest::Digest;
use crate::disk::{self, AtPath, DiskError, Stamp};

pub const TENANT_FILE: &str = "tenant.yaml";
pub const PACK_FILE: &str = "pack.yaml";
pub const MAX_FILES: usize = 20_000;
pub const MAX_BYTES: u64 = 128 << 20;

/// What Tempa reads of one kind of folder.
#[derive(Debug)]
pub struct Layout {
    /// The file that makes a folder one of this kind.
    pub marker: &'static str,
    pub top_level: &'static [&'static str],
}

impl Layout {
    pub const CONFIG: &Self = &Self {
        marker: TENANT_FILE,
        top_level: &[
            TENANT_FILE,
            "nodes",
            "standards",
            "skills",
            "commands",
            "agents",
            "policies",
            "mcp",
            EXCEPTIONS,
            VENDORED,
        ],
    };
    pub const PACK: &Self = &Self {
        marker: PACK_FILE,
        top_level: &[PACK_FILE, "standards", "skills", "commands", "agents", "policies"],
    };

    pub(crate) fn uses(&self, path: &str) -> bool {
        let top = path.split('/').next().unwrap_or_default();
        self.top_level.contains(&top) && !path.split('/').any(is_clutter)
    }

    pub(super) fn misspelling(&self, name: &str) -> Option<Issue> {
        let meant = respelt(name);
        if is_meant_for_exceptions(meant.trim_end_matches(".yaml")) && name != EXCEPTIONS {
            let meant =
                format!("{EXCEPTIONS}{}", if name.contains('.') { "/<name>.yaml" } else { "" });
            return self.top_level.contains(&EXCEPTIONS).then(|| misnamed(name, &meant));
        }
        (meant != name && self.top_level.contains(&meant.as_str())).then(|| misnamed(name, &meant))
    }
}

/// In lower case, with the ending that Tempa reads, and without the `.txt` that Notepad adds to one.
pub(super) fn respelt(name: &str) -> String {
    let name = name.to_lowercase().replace(".yml", ".yaml").replace(".markdown", ".md");
    name.strip_suffix(".txt").filter(|rest| rest.contains('.')).unwrap_or(&name).to_owned()
}

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{} is not a config folder: it has no {TENANT_FILE}", .0.display())]
    NotAConfigFolder(PathBuf),
    #[error("{} is not a library pack: it has no {PACK_FILE}", .0.display())]
    NotAPack(PathBuf),
    #[error("the archive has no {0} at its top, nor one folder that holds it")]
    NoMarker(&'static str),
    #[error("the folder holds more than {MAX_FILES} files")]
    TooManyFiles,
    #[error("the folder holds more than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the archive cannot be used: {0}")]
    BadArchive(String),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FolderFile {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// A config folder in memory, by relative path.
#[derive(Debug, Clone, Default)]
pub struct Folder {
    pub files: BTreeMap<String, FolderFile>,
    /// Entries that could not be taken in.
    pub(super) issues: Vec<Issue>,
}

impl Folder {
    pub fn read(root: &Path) -> Result<Self, FolderError> {
        Listing::of(root)?.read()
    }

    /// From a folder, a `.zip` or a `.tar.gz`.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self, FolderError> {
        // The others are here to be refused as archives, not as folders.
        let is_archive = [".zip", ".tar.gz", ".tgz", ".tar", ".7z", ".rar"]
            .iter()
            .any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending));
        match path.metadata() {
            Ok(found) if found.is_file() && is_archive && found.len() > MAX_ARCHIVE_BYTES => {
                Err(FolderError::TooLarge)
            }
            Ok(found) if found.is_file() && is_archive => {
                Self::from_archive(&fs::read(path).at("read", path)?, layout)
            }
            _ => Listing::scan(path, layout, true)?.read(),
        }
    }

    /// The same from a folder that may lack its marker, or not be there at all.
    pub fn whatever_is_in(root: &Path, layout: &Layout) -> Result<Self, FolderError> {
        Listing::scan(root, layout, false)?.read()
    }

    /// The `id` in `tenant.yaml`, without loading the rest.
    pub fn tenant(&self) -> Option<String> {
        let text = self.text(TENANT_FILE, &mut Vec::new())?.text;
        Some(super::yaml::Yaml::parse(TENANT_FILE, &text).ok()?.get("id")?.text()?.to_owned())
    }

    pub fn from_texts<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let file = |text: &str| FolderFile { bytes: text.into(), executable: false };
        Self {
            files: files.into_iter().map(|(path, text)| (path.to_owned(), file(text))).collect(),
            issues: Vec::new(),
        }
    }

    /// Why entries could not be taken in.
    pub fn left_out(&self) -> &[Issue] {
        &self.issues
    }

    /// The files whose path starts with `prefix`, in order.
    pub(super) fn below<'a>(
        &'a self,
        prefix: &str,
    ) -> impl Iterator<Item = (&'a str, &'a FolderFile)> {
        let from_prefix =
            self.files.range(prefix.to_owned()..).map(|(path, file)| (path.as_str(), file));
        from_prefix.take_while(move |(path, _)| path.starts_with(prefix))
    }

    pub(super) fn text(&self, path: &str, issues: &mut Vec<Issue>) -> Option<SourceFile> {
        SourceFile::decode(path, &self.files.get(path)?.bytes)
            .map_err(|issue| issues.push(issue))
            .ok()
    }
}

/// A config folder's files before they are read: enough to enforce the limits and to notice a change.
pub struct Listing {
    root: PathBuf,
    files: Vec<(String, Metadata)>,
    bytes: u64,
    issues: Vec<Issue>,
}

impl Listing {
    pub fn of(root: &Path) -> Result<Self, FolderError> {
        Self::scan(root, Layout::CONFIG, true)
    }

    fn scan(root: &Path, layout: &Layout, needs_marker: bool) -> Result<Self, FolderError> {
        let not_config = || match layout.marker {
            PACK_FILE => FolderError::NotAPack(root.to_owned()),
            _ => FolderError::NotAConfigFolder(root.to_owned()),
        };
        let mut names = Vec::new();
        for entry in fs::read_dir(root).optional_at("read", root)?.into_iter().flatten() {
            names.extend(entry.at("read", root)?.file_name().into_string());
        }
        names.sort();
        if needs_marker && !names.iter().any(|name| respelt(name) == layout.marker) {
            return Err(not_config());
        }

        let mut listing =
            Self { root: root.to_owned(), files: Vec::new(), bytes: 0, issues: Vec::new() };
        for name in &names {
            listing.issues.extend(layout.misspelling(name));
            if layout.top_level.contains(&name.as_str()) {
                listing.walk(name)?;
            }
        }
        Ok(listing)
    }

    fn walk(&mut self, top: &str) -> Result<(), FolderError> {
        let walker = WalkDir::new(self.root.join(top)).follow_root_links(false).sort_by_file_name();
        for entry in walker
            .into_iter()
            .filter_entry(|entry| !is_clutter(&entry.file_name().to_string_lossy()))
        {
            let entry = entry.map_err(std::io::Error::from).at("read", &self.root.join(top))?;
            if entry.file_type().is_dir() {
                continue;
            }
            let relative = entry.path().strip_prefix(&self.root).unwrap_or(entry.path());
            let at = || Location::start_of(relative.to_string_lossy().escape_debug().to_string());
            let Some(path) = disk::slashed(relative).filter(|path| disk::stays_below(path)) else {
                let message = "this name cannot be used on every system";
                self.issues.push(Issue::error(
                    at(),
                    message,
                    "rename it: UTF-8, with no colon, backslash or control character",
                ));
                continue;
            };
            if !entry.file_type().is_file() {
                let message = "this is a link or a special file, and Tempa publishes only what is inside the folder";
                self.issues.push(Issue::error(
                    at(),
                    message,
                    "put a copy of the file in its place",
                ));
                continue;
            }
            let metadata = fs::symlink_metadata(entry.path()).at("read", entry.path())?;
            self.bytes += metadata.len();
            self.files.push((path, metadata));
            if self.files.len() > MAX_FILES {
                return Err(FolderError::TooManyFiles);
            }
            if self.bytes > MAX_BYTES {
                return Err(FolderError::TooLarge);
            }
        }
        Ok(())
    }

    /// Changes whenever a file is added, removed or written.
    pub fn fingerprint(&self) -> Digest {
        let files = self.files.iter().flat_map(|(path, metadata)| {
            [path.clone().into_bytes(), Stamp::of(metadata).to_bytes()]
        });
        Digest::of_all(
            files.chain(self.issues.iter().map(|issue| issue.at.file.clone().into_bytes())),
        )
    }

    pub fn read(self) -> Result<Folder, FolderError> {
        let mut files = BTreeMap::new();
        for (path, metadata) in self.files {
            let full = self.root.join(&path);
            let file = FolderFile {
                bytes: fs::read(&full).at("read", &full)?,
                executable: disk::is_executable(&metadata),
            };
            files.insert(path, file);
        }
        Ok(Folder { files, issues: self.issues })
    }
}

/// What editors, file managers and tools leave behind. Hidden files also hold secrets.
fn is_clutter(name: &str) -> bool {
    const NAMES: [&str; 6] =
        ["Thumbs.db", "desktop.ini", "Icon\r", "__MACOSX", "__pycache__", "node_modules"];
    // Only after a file's own ending: `api.tmp` may be a node.
    let is_backup = name.rsplit_once('.').is_some_and(|(file, ending)| {
        file.contains('.')
            && ["bak", "orig", "rej", "swp", "tmp"].iter().any(|it| it.eq_ignore_ascii_case(ending))
    });
    is_backup
        || name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || name.ends_with(":Zone.Identifier")
        || (name.starts_with('#') && name.ends_with('#'))
        || NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn misnamed(path: &str, meant: &str) -> Issue {
    Issue::error(
        Location::start_of(path),
        "Tempa does not read anything under this name",
        format!("rename it to `{meant}`"),
    )
}
