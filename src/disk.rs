//! Reading and replacing files, with errors that name the file.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", path.display())]
pub struct DiskError {
    pub action: &'static str,
    pub path: PathBuf,
    pub source: io::Error,
}

/// A file that a person has saved: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> Result<String, DiskError> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path).at("read", path)?).0.into_owned())
}

pub trait RealPath {
    /// Absolute and free of links. On Windows `canonicalize` would put `\\?\` before it, which
    /// neither a shell nor a harness takes.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

pub trait AtPath<T> {
    /// Says what was tried, and on which file.
    fn at(self, action: &'static str, path: &Path) -> Result<T, DiskError>;

    /// The same, where a missing file is no error.
    fn optional_at(self, action: &'static str, path: &Path) -> Result<Option<T>, DiskError>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, DiskError> {
        self.map_err(|source| DiskError { action, path: path.to_owned(), source })
    }

    fn optional_at(self, action: &'static str, path: &Path) -> Result<Option<T>, DiskError> {
        match self {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            other => other.at(action, path).map(Some),
        }
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>, DiskError> {
    fs::read(path).optional_at("read", path)
}

/// Reads a file whose metadata is at hand, in half the system calls.
pub fn read_sized(path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn remove(path: &Path) -> Result<(), DiskError> {
    fs::remove_file(path).optional_at("remove", path).map(drop)
}

/// Who may use a file that Tempa creates, before the umask.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Private,
    Shared,
    Executable,
}

/// How a file is replaced.
#[derive(Debug, Clone, Copy)]
pub struct Replace {
    pub access: Access,
    /// The file is someone else's, or cannot be made again: it keeps its mode, and reaches the disk
    /// before it takes the old one's place.
    pub precious: bool,
}

impl Replace {
    pub const PRIVATE: Self = Self { access: Access::Private, precious: false };
    pub const SHARED: Self = Self { access: Access::Shared, precious: false };

    /// Replaces `path` in one step, making its folder if need be. Safe beside other writers.
    pub fn write(self, path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
        self.write_through(&sibling(path, &format!("{}.tmp", std::process::id())), path, bytes)
    }

    /// The same through a chosen temporary file, for a caller that holds a lock and clears up after a kill.
    pub fn write_through(
        self,
        temporary: &Path,
        path: &Path,
        bytes: &[u8],
    ) -> Result<(), DiskError> {
        let written = self.fill(temporary, path, bytes).and_then(|()| fs::rename(temporary, path));
        if written.is_err() {
            let _ = fs::remove_file(temporary);
        }
        written.at("write", path)
    }

    fn fill(self, temporary: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut options = options(self.access);
        options.write(true).create_new(true);
        let mut file = match options.open(temporary) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                fs::remove_file(temporary).and_then(|()| options.open(temporary))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                make_parent(path, self.access).and_then(|()| options.open(temporary))
            }
            other => other,
        }?;
        if self.precious
            && let Ok(old) = fs::metadata(path)
        {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        if self.precious { file.sync_data() } else { Ok(()) }
    }
}

/// A hidden file beside `path`: `.name.suffix`.
pub fn sibling(path: &Path, suffix: &str) -> PathBuf {
    path.with_file_name(format!(
        ".{}.{suffix}",
        path.file_name().unwrap_or_default().to_string_lossy()
    ))
}

#[cfg_attr(not(unix), expect(unused_variables, unused_mut))]
pub fn options(access: Access) -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        match access {
            Access::Private => 0o600,
            Access::Shared => 0o644,
            Access::Executable => 0o755,
        },
    );
    options
}

/// Opens one of Tempa's own files, making it and its folder on first use.
pub fn open_private(
    path: &Path,
    configure: impl FnOnce(&mut OpenOptions) -> &mut OpenOptions,
) -> Result<File, DiskError> {
    let mut options = options(Access::Private);
    configure(options.create(true));
    match options.open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_parent(path, Access::Private).and_then(|()| options.open(path))
        }
        other => other,
    }
    .at("open", path)
}

#[cfg_attr(not(unix), expect(unused_variables))]
pub fn make_parent(path: &Path, access: Access) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(
        &mut builder,
        if access == Access::Private { 0o700 } else { 0o777 },
    );
    builder.recursive(true).create(path.parent().unwrap_or(path))
}

/// What `stat` says about a file. While it stays the same, the file need not be read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, i64, u64);

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        // The change time, unlike the modification time, cannot be set back.
        Self(
            metadata.len(),
            metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec()),
            metadata.ino(),
        )
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self(metadata.len(), modified.map_or(0, |since| since.as_nanos() as i64), 0)
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.0.to_le_bytes(), self.1.to_le_bytes(), self.2.to_le_bytes()].concat()
    }
}

#[cfg(unix)]
pub fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub fn is_executable(_: &Metadata) -> bool {
    false
}

/// A relative path with forward slashes, or `None` if it is not Unicode.
pub fn slashed(path: &Path) -> Option<String> {
    path.to_str().map(|text| if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() })
}

/// Whether a slashed path stays below the folder that it is joined to, on every system.
pub fn stays_below(path: &str) -> bool {
    path.split('/').all(|part| {
        !matches!(part, "" | "." | "..")
            && !part.eq_ignore_ascii_case(".git")
            && !part.contains(|c: char| c.is_control() || c == '\\' || c == ':')
    })
}

/// The folders above a slashed path, the innermost first.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}
