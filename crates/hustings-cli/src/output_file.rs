//! Files that a command is asked to write.
//!
//! A file is written whole or not at all: the bytes go to a temporary file, which is renamed when
//! the work is done. A trace is the exception, since users may read it while it grows. It is
//! written in place, unless that would destroy an older file. A stream, such as `/dev/stdout`, is
//! only appended to.

mod interrupt;
mod place;

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, ensure};
use hustings::Trial;

use self::place::{Place, folder};

/// Extensions by which people and programs would expect something in particular.
const EXTENSIONS: &str =
    "csv gif gz htm html jpeg jpg json jsonl ods pdf png svg svgz tsv webp xls xlsx zip";

/// What is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Trace,
    Page,
    Table,
    Runs,
    Chart,
}

impl Content {
    /// Its option, and the extensions that suit it.
    fn names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Trace => ("--trace", &["jsonl", "json"]),
            Self::Page => ("--html", &["html", "htm"]),
            Self::Table => ("--csv", &["csv"]),
            Self::Runs => ("--runs-csv", &["csv"]),
            Self::Chart => ("--svg", &["svg"]),
        }
    }

    fn check_extension(self, path: &Path) -> anyhow::Result<()> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (option, suitable) = self.names();
        ensure!(
            suitable.contains(&extension.as_str())
                || !EXTENSIONS.split(' ').any(|known| known == extension),
            "`{option}` does not write a .{extension} file; name it {}",
            path.with_extension(suitable[0]).display()
        );
        Ok(())
    }
}

/// The files of one command. Each is known to be writable, and is left as it was unless something
/// is written to it and [`finish`](Self::finish) is called.
pub(crate) struct Outputs(Vec<(Content, OutputFile)>);

impl Outputs {
    /// Opens those `paths` that are given, which must differ from each other and from the `inputs`.
    pub(crate) fn open(
        paths: &[(Content, &Option<PathBuf>)],
        inputs: &[Option<&Path>],
    ) -> anyhow::Result<Self> {
        let (mut files, mut taken) = (Vec::new(), Vec::new());
        for &(content, path) in paths {
            let Some(path) = path else { continue };
            let (shown, cannot) = (path.display(), || format!("cannot write {}", path.display()));
            let is_input = inputs.iter().flatten().any(|input| place::is_same_file(input, path));
            ensure!(!is_input, "{shown} is an input's own file; write to another");
            let sink = match Place::of(path).with_context(cannot)? {
                Place::Stream(file) => Sink::Stream(file),
                Place::File(real) => {
                    let is_it =
                        |other: &PathBuf| *other == real || place::is_same_file(other, &real);
                    ensure!(
                        !taken.iter().any(is_it),
                        "{shown} is named twice; give each output a file"
                    );
                    content.check_extension(path)?;
                    taken.push(real.clone());
                    Sink::for_file(real, content).with_context(cannot)?
                }
            };
            files.push((
                content,
                OutputFile { path: path.clone(), sink: Arc::new(Mutex::new(sink)) },
            ));
        }
        Ok(Self(files))
    }

    pub(crate) fn get(&self, content: Content) -> Option<OutputFile> {
        self.0.iter().find(|(own, _)| *own == content).map(|(_, file)| file.clone())
    }

    /// Has `trial` write its trace and its page, if they are wanted.
    pub(crate) fn attach(&self, mut trial: Trial) -> Trial {
        trial = self.get(Content::Trace).into_iter().fold(trial, Trial::trace);
        self.get(Content::Page).into_iter().fold(trial, Trial::html)
    }

    /// Puts each file in its place.
    pub(crate) fn finish(self) -> io::Result<()> {
        self.0
            .iter()
            .try_for_each(|(_, file)| file.sink().finish().map_err(|error| file.blame(&error)))
    }
}

/// One of the [`Outputs`].
#[derive(Clone)]
pub(crate) struct OutputFile {
    path: PathBuf,
    sink: Arc<Mutex<Sink>>,
}

impl OutputFile {
    fn sink(&self) -> MutexGuard<'_, Sink> {
        self.sink.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn blame(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.path.display()))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink().write_all(bytes).map_err(|error| self.blame(&error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Sink {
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

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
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

    fn finish(&mut self) -> io::Result<()> {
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
