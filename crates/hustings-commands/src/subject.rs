//! What is run: an algorithm of the catalogue, a program, or a program held to an algorithm.

use std::path::Path;

use anyhow::{Context, bail};
use hustings::grading::Favoured;
use hustings::{AnyAlgorithm, Program};

use crate::assignment::{Source, SourceParser};

#[derive(clap::Args)]
pub(crate) struct Subject {
    /// An algorithm that `list` shows. With --exec: the algorithm or assignment (FILE.toml) whose
    /// problem the program must solve
    #[arg(value_parser = SourceParser, hide_possible_values = true)]
    #[arg(required_unless_present = "exec")]
    algorithm: Option<Source>,

    /// Your own protocol: a command that answers each line of JSON with one. `hustings new` writes a starter
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,

    /// With --exec and an algorithm or assignment, who must win: highest, lowest or any
    #[arg(long, value_name = "WHO", requires = "exec", requires = "algorithm")]
    winner: Option<Favoured>,

    /// A second program, which is told the nodes' outputs and says what is wrong with them
    #[arg(long, value_name = "COMMAND")]
    judge: Option<String>,
}

impl Subject {
    /// Starts the program, if there is one.
    pub(crate) fn start(&self) -> anyhow::Result<AnyAlgorithm> {
        let subject = match (&self.algorithm, &self.exec) {
            (Some(source), Some(command)) => {
                let problem = source.problem(self.winner, self.judge.as_deref())?;
                return Ok(problem.set_for(Program::start(command)?.into()));
            }
            (Some(Source::Entry(entry)), None) => entry.clone(),
            (Some(Source::File(_)), None) => bail!("an assignment needs a program; give `--exec`"),
            (None, command) => {
                Program::start(command.as_ref().context("name an algorithm, or give `--exec`")?)?
                    .into()
            }
        };
        Ok(self.judge.as_deref().into_iter().fold(subject, AnyAlgorithm::judged_by))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let assignment = self.algorithm.as_ref().and_then(Source::path);
        self.exec.iter().chain(&self.judge).flat_map(|command| files_of(command)).chain(assignment)
    }
}

/// The words and quoted parts of `command` that are files, which no output may overwrite.
pub(crate) fn files_of(command: &str) -> impl Iterator<Item = &Path> {
    let words = command.split([' ', '\t', '"', '\'', '<', '=', ';', '|', '&']);
    words.chain(command.split(['"', '\''])).map(Path::new).filter(|path| path.is_file())
}
