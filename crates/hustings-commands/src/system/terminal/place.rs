//! What a path really names.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) enum Place {
    /// A pipe, a device, or a file that this process was given open.
    Stream(File),
    /// A plain file, which may not exist yet, by its path without symbolic links.
    File(PathBuf),
}

impl Place {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let append = || File::options().append(true).open(path).map(Self::Stream);
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return append();
        }
        // Opened anew, a file that stdout is sent to would have two offsets, and be overwritten.
        for standard in [Handle::stdout(), Handle::stderr()].into_iter().flatten() {
            if Handle::from_path(path).is_ok_and(|handle| handle == standard) {
                return standard.as_file().try_clone().map(Self::Stream);
            }
        }
        let mut real = path.to_owned();
        for _ in 0..MAX_LINKS {
            let is_folder = real.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
            let name =
                real.file_name().filter(|_| !is_folder).ok_or(io::ErrorKind::IsADirectory)?;
            let parent = folder(&real).canonicalize()?;
            if parent.ends_with("fd") && (parent.starts_with("/proc") || parent.starts_with("/dev"))
            {
                return append();
            }
            match real.read_link() {
                Ok(target) => real = parent.join(target),
                Err(_) => return Ok(Self::File(parent.join(name))),
            }
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

/// Whether both name one plain file, through links of any kind. Opening a pipe to ask would wait.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
