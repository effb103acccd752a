//! What is run: an algorithm of the catalogue, a program, or a program held to an algorithm.

use std::path::Path;

use anyhow::Context;
use hustings::{AnyAlgorithm, Program};

use crate::options::AlgorithmParser;

#[derive(clap::Args)]
pub(crate) struct Subject {
    /// One of those that `list` shows. With --exec, the one to which the program is held
    #[arg(value_parser = AlgorithmParser, hide_possible_values = true)]
    #[arg(required_unless_present = "exec")]
    algorithm: Option<AnyAlgorithm>,

    /// A protocol in any language: a command that answers a line of JSON with a line of JSON
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
}

impl Subject {
    /// Starts the program, if there is one.
    pub(crate) fn start(&self) -> anyhow::Result<AnyAlgorithm> {
        let program = self.exec.as_deref().map(Program::start).transpose()?;
        Ok(match (program, self.algorithm.clone()) {
            (Some(program), Some(entry)) => program.held_to(entry)?.into(),
            (Some(program), None) => program.into(),
            (None, algorithm) => algorithm.context("name an algorithm, or give `--exec`")?,
        })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.exec.as_deref().into_iter().flat_map(files_of)
    }
}

/// The words and quoted parts of `command` that are files, which no output may overwrite.
pub(crate) fn files_of(command: &str) -> impl Iterator<Item = &Path> {
    let words = command.split([' ', '\t', '"', '\'', '<', '=', ';', '|', '&']);
    words.chain(command.split(['"', '\''])).map(Path::new).filter(|path| path.is_file())
}
