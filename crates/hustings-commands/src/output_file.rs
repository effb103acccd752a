//! Files that a command is asked to write.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hustings::Trial;

use crate::content::Content;
use crate::system::Sink;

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
            let sink = Sink::open(path, content, inputs, &mut taken)?;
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
