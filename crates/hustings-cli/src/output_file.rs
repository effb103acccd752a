//! Files that a command is asked to write.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

/// A file that is known to be writable, but is left as it was unless something is written to it.
pub(crate) struct OutputFile {
    path: PathBuf,
    file: File,
    is_new: bool,
    is_untouched: bool,
}

impl OutputFile {
    /// Opens those of `paths` that are given, which must differ from each other and from `inputs`.
    pub(crate) fn open_all<const N: usize>(
        paths: [&Option<PathBuf>; N],
        inputs: &[Option<&Path>],
    ) -> anyhow::Result<[Option<Self>; N]> {
        let inputs: Vec<_> = inputs.iter().flatten().flat_map(|path| path.canonicalize()).collect();
        let mut files = [const { None }; N];
        let mut taken = HashSet::new();
        for (path, slot) in paths.into_iter().zip(&mut files) {
            let Some(path) = path else { continue };
            *slot = Some(Self::open(path)?);
            if path.is_file() {
                let (real, path) = (path.canonicalize()?, path.display());
                ensure!(!inputs.contains(&real), "{path} is an input's own file; write to another");
                ensure!(taken.insert(real), "{path} is named twice; give each output a file");
            }
        }
        Ok(files)
    }

    fn open(path: &Path) -> anyhow::Result<Self> {
        let is_new = path.symlink_metadata().is_err();
        let file = File::options().write(true).create(true).truncate(false).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.to_owned(), file, is_new, is_untouched: true })
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.is_untouched) && self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        match self.file.write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written.map_err(|error| {
                let path = self.path.display();
                io::Error::new(error.kind(), format!("cannot write {path}: {error}"))
            }),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_new && self.is_untouched {
            let _ = fs::remove_file(&self.path);
        }
    }
}
