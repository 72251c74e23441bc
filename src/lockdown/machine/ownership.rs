//! Whether everyone can read a file and only an administrator can change it, and making it so.

use std::path::Path;

pub use platform::{unreadable, writable};

use crate::disk::{DiskError, RealPath};

/// The system's own folders, whose owner and mode are not Tempa's to set.
const SYSTEM_FOLDERS: [&str; 4] =
    ["/etc", "/Library/Application Support", "C:/Program Files", "C:/ProgramData"];

/// What is wrong with `path` or with the way to it, if anything is.
pub fn exposure(path: &Path) -> Option<String> {
    let Ok(real) = path.real() else { return Some(format!("{} is gone", path.display())) };
    // Whoever can write a folder can swap what is in it. Windows has a right of its own for that.
    let height = if cfg!(windows) { 2 } else { usize::MAX };
    let mut way = path.ancestors().take(height).chain(real.ancestors().take(height));
    way.find_map(writable).or_else(|| own_way(path).find_map(unreadable))
}

/// Sets the owner and mode of a managed file, and of the harness's folders above it.
pub fn secure(path: &Path) -> Result<(), DiskError> {
    own_way(path).try_for_each(platform::secure)
}

pub fn is_below_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|system| path.starts_with(system) && path != Path::new(system))
}

fn own_way(path: &Path) -> impl Iterator<Item = &Path> {
    let folders = path.ancestors().skip(1).take_while(|folder| is_below_system(folder));
    [path].into_iter().chain(folders)
}

#[cfg(unix)]
mod platform {
    use std::fs::{self, Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::path::Path;

    use crate::disk::{AtPath, DiskError};

    pub fn writable(path: &Path) -> Option<String> {
        let found = path.metadata().ok()?;
        // In a sticky folder, such as /tmp, nobody can swap another's file.
        let is_sticky = found.is_dir() && found.mode() & 0o1000 != 0;
        let fault = match found.mode() {
            _ if found.uid() != 0 => "is not owned by root",
            mode if mode & 0o022 != 0 && !is_sticky => "can be written by others than root",
            _ => return None,
        };
        Some(format!("{} {fault}", path.display()))
    }

    pub fn unreadable(path: &Path) -> Option<String> {
        let found = path.metadata().ok()?;
        (found.mode() & read_bits(&found) & 0o7 != read_bits(&found) & 0o7)
            .then(|| format!("{} cannot be read by users", path.display()))
    }

    pub fn secure(path: &Path) -> Result<(), DiskError> {
        let found = path.metadata().at("read", path)?;
        if found.uid() != 0 {
            chown(path, Some(0), Some(0)).at("take over", path)?;
        }
        let mode = (found.mode() | read_bits(&found)) & !0o022;
        if mode != found.mode() {
            fs::set_permissions(path, Permissions::from_mode(mode)).at("protect", path)?;
        }
        Ok(())
    }

    /// A folder or a program is of no use unless it can be entered or run too.
    fn read_bits(found: &Metadata) -> u32 {
        if found.is_dir() || found.mode() & 0o100 != 0 { 0o555 } else { 0o444 }
    }
}

/// Names trustees by SID, since their names are translated.
#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::Command;

    use crate::disk::{AtPath, DiskError};

    const SCRIPT: &str = include_str!("writable.ps1");

    pub fn writable(path: &Path) -> Option<String> {
        let mut powershell = Command::new("powershell.exe");
        powershell.args(["-NoProfile", "-NonInteractive", "-Command", SCRIPT]);
        let fault = match powershell.env("TEMPA_PATH", path).output() {
            Ok(output) if output.status.success() => {
                String::from_utf8_lossy(&output.stdout).trim().to_owned()
            }
            _ => "has permissions that cannot be read".into(),
        };
        (!fault.is_empty()).then(|| format!("{} {fault}", path.display()))
    }

    pub fn unreadable(_: &Path) -> Option<String> {
        None
    }

    /// Users can make a folder in ProgramData before the administrator does, and stay its owner.
    pub fn secure(path: &Path) -> Result<(), DiskError> {
        let below = if path.is_dir() { "(OI)(CI)" } else { "" };
        let grants = [("S-1-5-18", "F"), ("S-1-5-32-544", "F"), ("S-1-5-32-545", "RX")]
            .map(|(sid, rights)| format!("*{sid}:{below}{rights}"));
        let grant = ["/inheritance:r", "/grant:r", &grants[0], &grants[1], &grants[2]];
        for arguments in [&["/setowner", "*S-1-5-32-544"][..], &["/reset"], &grant] {
            let output = Command::new("icacls.exe").arg(path).args(arguments).output();
            let checked = output.and_then(|output| match output.status.success() {
                true => Ok(()),
                false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr))),
            });
            checked.at("protect", path)?;
        }
        Ok(())
    }
}
