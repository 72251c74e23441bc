//! A config folder or a pack as an archive, which is how it travels and is stored. Nothing is unpacked to disk.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, EntryType, Header};

use super::folder::{MAX_BYTES, MAX_FILES, respelt};
use super::{Folder, FolderError, FolderFile, Layout};
use crate::digest::Digest;
use crate::disk;

/// Room for the largest config, with a header and a long name for each file.
pub const MAX_ARCHIVE_BYTES: u64 = MAX_BYTES + 2048 * MAX_FILES as u64;

const MAX_PATH_BYTES: usize = 4096;

impl Folder {
    /// A `.tar.gz`. Equal folders give equal bytes.
    pub fn to_archive(&self) -> io::Result<Vec<u8>> {
        let mut archive = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (path, file) in &self.files {
            let mut header = Header::new_gnu();
            header.set_size(file.bytes.len() as u64);
            header.set_mode(if file.executable { 0o755 } else { 0o644 });
            archive.append_data(&mut header, path, file.bytes.as_slice())?;
        }
        archive.into_inner()?.finish()
    }

    /// From a `.tar.gz` or a `.zip`, with the files at its top or inside one folder.
    pub fn from_archive(bytes: &[u8], layout: &Layout) -> Result<Self, FolderError> {
        let mut intake = Intake::default();
        match bytes {
            [0x1f, 0x8b, ..] => intake.add_tar(bytes)?,
            [b'P', b'K', ..] => intake.add_zip(bytes)?,
            _ => return Err(FolderError::BadArchive("it is neither a .tar.gz nor a .zip".into())),
        }
        intake.finish(layout)
    }

    /// Covers every path, mode and byte.
    pub fn digest(&self) -> Digest {
        Digest::of_all(self.files.iter().flat_map(|(path, file)| {
            [path.as_bytes(), if file.executable { b"x" } else { b"-" }, &file.bytes]
        }))
    }
}

/// Takes entries in, within the limits. Those that Tempa does not use count too.
#[derive(Default)]
struct Intake {
    /// `None` for a link or a special file.
    entries: BTreeMap<String, Option<FolderFile>>,
    bytes: u64,
}

impl Intake {
    fn add_tar(&mut self, bytes: &[u8]) -> Result<(), FolderError> {
        let mut archive = Archive::new(GzDecoder::new(bytes).take(MAX_ARCHIVE_BYTES));
        let taken = self.add_entries(&mut archive);
        // The checksum is at the end.
        let mut rest = archive.into_inner();
        let read = taken.and_then(|()| io::copy(&mut rest, &mut io::sink()).map_err(unreadable));
        // To the reader, the limit looks like the archive's end.
        if rest.limit() == 0 { Err(FolderError::TooLarge) } else { read.map(drop) }
    }

    fn add_entries(&mut self, archive: &mut Archive<impl Read>) -> Result<(), FolderError> {
        for entry in archive.entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (path, header) =
                (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header());
            if ![EntryType::Directory, EntryType::XGlobalHeader].contains(&header.entry_type()) {
                let mode = (header.entry_type() == EntryType::Regular).then(|| header.mode());
                let mode = mode.transpose().map_err(unreadable)?;
                self.add(&path, entry.size(), mode, entry)?;
            }
        }
        Ok(())
    }

    fn add_zip(&mut self, bytes: &[u8]) -> Result<(), FolderError> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(unreadable)?;
            // Windows PowerShell writes backslashes.
            let path = entry.name().map_err(unreadable)?.replace('\\', "/");
            if !path.ends_with('/') {
                let mode = (!entry.is_symlink()).then(|| entry.unix_mode().unwrap_or_default());
                self.add(&path, entry.size(), mode, entry)?;
            }
        }
        Ok(())
    }

    /// With no `mode`, it is not a plain file.
    fn add(
        &mut self,
        path: &str,
        size: u64,
        mode: Option<u32>,
        content: impl Read,
    ) -> Result<(), FolderError> {
        let path = path.strip_prefix("./").unwrap_or(path);
        self.bytes = self.bytes.saturating_add(size);
        if self.entries.len() >= MAX_FILES {
            return Err(FolderError::TooManyFiles);
        }
        if self.bytes > MAX_BYTES {
            return Err(FolderError::TooLarge);
        }
        if path.len() > MAX_PATH_BYTES {
            return Err(FolderError::BadArchive(format!(
                "a name in it is longer than {MAX_PATH_BYTES} bytes"
            )));
        }
        if path.starts_with('/') || path.split(['/', '\\']).any(|name| name == "..") {
            return Err(refused(path, "leads out of the folder"));
        }
        let mut bytes = Vec::new();
        // One byte further, which makes a zip check its sum, and shows a size that was a lie.
        if content.take(size + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 != size {
            return Err(refused(path, "does not have the size that it states"));
        }
        let file = mode.map(|mode| FolderFile { bytes, executable: mode & 0o100 != 0 });
        match self.entries.insert(path.to_owned(), file) {
            Some(_) => Err(refused(path, "is in it twice")),
            None => Ok(()),
        }
    }

    fn finish(self, layout: &Layout) -> Result<Folder, FolderError> {
        let tops = self.entries.keys().filter_map(|path| {
            let (folder, name) = path.split_at(path.find('/').map_or(0, |slash| slash + 1));
            (respelt(name) == layout.marker).then_some(folder)
        });
        let top = match Vec::from_iter(BTreeSet::from_iter(tops))[..] {
            ref several if several.contains(&"") => String::new(),
            [only] => only.to_owned(),
            _ => return Err(FolderError::NoMarker(layout.marker)),
        };
        let mut folder = Folder::default();
        for (path, file) in self.entries {
            let Some(path) = path.strip_prefix(&top) else { continue };
            folder.issues.extend(path.split('/').next().and_then(|name| layout.misspelling(name)));
            match file {
                _ if !layout.uses(path) => {}
                None => return Err(refused(path, "is a link or a special file")),
                Some(_) if !disk::stays_below(path) => {
                    return Err(refused(path, "has a name that cannot be used on every system"));
                }
                Some(file) => drop(folder.files.insert(path.to_owned(), file)),
            }
        }
        // It could not be written to a disk.
        let is_file_too =
            |path: &&String| disk::ancestors(path).any(|above| folder.files.contains_key(above));
        match folder.files.keys().find(is_file_too) {
            Some(path) => Err(refused(path, "is inside something that is a file too")),
            None => Ok(folder),
        }
    }
}

fn unreadable(error: impl ToString) -> FolderError {
    FolderError::BadArchive(error.to_string())
}

fn refused(path: &str, why: &str) -> FolderError {
    FolderError::BadArchive(format!("`{}` {why}", path.escape_debug()))
}
