//! Where the bytes of an output file go.
//!
//! A file is written whole or not at all: the bytes go to a temporary file, which is renamed when
//! the work is done. A trace is the exception, since users may read it while it grows. It is
//! written in place, unless that would destroy an older file. A stream, such as `/dev/stdout`, is
//! only appended to.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::interrupt;
use super::place::{self, Place, folder};
use crate::content::Content;

pub(crate) enum Sink {
    Stream(File),
    /// The bytes wait in a file without a name, which leaves nothing behind if the process dies.
    Staged {
        path: PathBuf,
        staged: File,
    },
    /// The file is made at the first write, and is taken back unless it is finished.
    Growing {
        path: PathBuf,
        file: Option<File>,
        is_new: bool,
    },
}

impl Sink {
    /// Refuses a `path` that is one of the `inputs`, or is `taken` by another output. It is then taken too.
    pub(crate) fn open(
        path: &Path,
        content: Content,
        inputs: &[Option<&Path>],
        taken: &mut Vec<PathBuf>,
    ) -> anyhow::Result<Self> {
        let (shown, cannot) = (path.display(), || format!("cannot write {}", path.display()));
        let is_input = inputs.iter().flatten().any(|input| place::is_same_file(input, path));
        ensure!(!is_input, "{shown} is an input's own file; write to another");
        match Place::of(path).with_context(cannot)? {
            Place::Stream(file) => Ok(Self::Stream(file)),
            Place::File(real) => {
                let is_it = |other: &PathBuf| *other == real || place::is_same_file(other, &real);
                ensure!(
                    !taken.iter().any(is_it),
                    "{shown} is named twice; give each output a file"
                );
                content.check_extension(path)?;
                taken.push(real.clone());
                Self::for_file(real, content).with_context(cannot)
            }
        }
    }

    fn for_file(path: PathBuf, content: Content) -> io::Result<Self> {
        let old = path.metadata().ok();
        if old.is_some() {
            File::options().write(true).open(&path)?;
        }
        let staged = tempfile::tempfile_in(folder(&path))?;
        Ok(if content == Content::Trace && old.as_ref().is_none_or(|old| old.len() == 0) {
            Self::Growing { path, file: None, is_new: old.is_none() }
        } else {
            Self::Staged { path, staged }
        })
    }

    pub(crate) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            // A pipe takes a few lines whole or not at all, but may keep us waiting for long.
            Self::Stream(file) if !file.metadata()?.is_file() => file.write_all(bytes),
            Self::Stream(file)
            | Self::Staged { staged: file, .. }
            | Self::Growing { file: Some(file), .. } => {
                interrupt::deferred(|| file.write_all(bytes))
            }
            Self::Growing { path, file, .. } => {
                interrupt::deferred(|| file.insert(File::create(path)?).write_all(bytes))
            }
        }
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(_) => Ok(()),
            Self::Growing { file, .. } => file.take().map_or(Ok(()), |file| file.sync_all()),
            Self::Staged { staged, .. } if staged.metadata()?.len() == 0 => Ok(()),
            Self::Staged { path, staged } => interrupt::deferred(|| {
                let create = |name: &Path| File::create_new(name);
                let mut named = tempfile::Builder::new().make_in(folder(path), create)?;
                if let Ok(old) = path.metadata() {
                    named.as_file().set_permissions(old.permissions())?;
                }
                staged.rewind()?;
                io::copy(staged, named.as_file_mut())?;
                named.as_file().sync_all()?;
                named.persist(path).map(drop).map_err(|failure| failure.error)
            }),
        }
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        if let Self::Growing { path, file: Some(file), is_new } = self {
            let _ = if *is_new { fs::remove_file(path) } else { file.set_len(0) };
        }
    }
}
