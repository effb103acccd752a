//! What a program is graded by: an algorithm's name, or an assignment's file. `docs/grading.md`
//! describes the file.

mod file;
mod formula;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PossibleValue, TypedValueParser};
use hustings::AnyAlgorithm;
use hustings::grading::{Amendments, Assignment, Favoured, JudgeCommand, Problem};

use self::file::{File, USUAL_SEED};
use crate::options::AlgorithmParser;
use crate::output::quoted;

#[derive(Clone)]
pub(crate) enum Source {
    Entry(AnyAlgorithm),
    File(PathBuf),
}

impl Source {
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Entry(_) => None,
            Self::File(path) => Some(path),
        }
    }

    /// Its problem, in which any `winner` and `judge` overrule its own.
    pub(crate) fn problem(
        &self,
        winner: Option<Favoured>,
        judge: Option<&str>,
    ) -> anyhow::Result<Problem> {
        Ok(self.open(winner, judge)?.0)
    }

    /// Its problem and its trials. Any `winner`, `judge` and `seed` overrule its own.
    pub(crate) fn assignment(
        &self,
        winner: Option<Favoured>,
        judge: Option<&str>,
        seed: Option<u64>,
    ) -> anyhow::Result<Assignment> {
        match (self.open(winner, judge)?, self.path()) {
            ((problem, Some(file)), Some(path)) => {
                file.assignment(problem, seed, path).with_context(|| path.display().to_string())
            }
            ((problem, _), _) => {
                Ok(Assignment::new(problem, seed.unwrap_or(USUAL_SEED), Vec::new())?)
            }
        }
    }

    fn open(
        &self,
        winner: Option<Favoured>,
        judge: Option<&str>,
    ) -> anyhow::Result<(Problem, Option<File>)> {
        let option = winner.map(|winner| format!(" --winner {winner}")).unwrap_or_default();
        let judge = judge.map(|command| JudgeCommand { command: command.to_owned(), folder: None });
        let amendments = Amendments { elect: winner, judge, ..Amendments::default() };
        match self {
            Self::Entry(entry) => Ok((
                Problem::new(Some(entry.clone()), amendments, entry.arguments() + &option)?,
                None,
            )),
            Self::File(path) => {
                let (file, arguments) = (File::read(path)?, as_argument(path) + &option);
                let problem = file.problem(amendments, path, arguments);
                Ok((problem.with_context(|| path.display().to_string())?, Some(file)))
            }
        }
    }
}

/// `path` as a word of a command line, which nothing takes for an option.
pub(crate) fn as_argument(path: &Path) -> String {
    let path = path.to_string_lossy();
    quoted(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() })
}

/// Takes a name that ends in `.toml` for a file, and any other for an algorithm.
#[derive(Clone)]
pub(crate) struct SourceParser;

impl TypedValueParser for SourceParser {
    type Value = Source;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Source, clap::Error> {
        match Path::new(value).extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
            true => Ok(Source::File(value.into())),
            false => AlgorithmParser.parse_ref(command, arg, value).map(Source::Entry),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        AlgorithmParser.possible_values()
    }
}
