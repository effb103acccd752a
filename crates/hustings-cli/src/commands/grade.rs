//! `hustings grade`

mod class;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use hustings::grading::Favoured;
use hustings::report::{Feedback, Grade};

use crate::assignment::{Source, SourceParser};
use crate::failure::{self, explained};
use crate::options::threads;
use crate::output::{self, Out, counted, plain};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An assignment's FILE.toml, or the algorithm whose problem the program must solve
    #[arg(value_parser = SourceParser, hide_possible_values = true)]
    assignment: Source,

    /// The program: a command that answers a line of JSON with a line of JSON. With --each, {}
    /// stands for the file
    #[arg(long, value_name = "COMMAND")]
    exec: String,

    /// Who must win: highest, lowest or any [default: as `explain` or the assignment says]
    #[arg(long, value_name = "WHO", alias = "winner")]
    elect: Option<Favoured>,

    /// A second program, which is told the nodes' outputs and says what is wrong with them
    #[arg(long, value_name = "COMMAND")]
    judge: Option<String>,

    /// The first seed of each trial [default: the assignment's, or 1]
    #[arg(long)]
    seed: Option<u64>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Grade each of these files
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = "A class")]
    each: Vec<PathBuf>,

    /// Write the marks to this file, with a row for each
    #[arg(long, value_name = "FILE", requires = "each", help_heading = "A class")]
    csv: Option<PathBuf>,

    /// Grade so many at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads, requires = "each", help_heading = "A class")]
    threads: Option<NonZeroUsize>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let assignment =
            self.assignment.assignment(self.elect, self.judge.as_deref(), self.seed)?;
        if !self.each.is_empty() {
            return class::grade(&assignment, &self);
        }
        let grade =
            assignment.grade(&self.exec).map_err(|error| explained(error.into(), "", None))?;
        output::present(&grade, self.json, describe)?;
        anyhow::ensure!(!grade.judge_failed, "the judge failed, so this grade does not count");
        Ok(output::exit_code(grade.passed))
    }
}

fn describe(grade: &Grade, out: &mut Out) -> io::Result<()> {
    let Grade { assignment, points, out_of, trials, .. } = grade;
    let (failed, all) =
        (trials.iter().filter(|trial| trial.has_failed()).count(), counted(trials.len(), "trial"));
    match failed {
        0 => write!(out, "passed: as {assignment}, none of {all} failed")?,
        _ => write!(out, "failed: as {assignment}, {failed} of {all}")?,
    }
    writeln!(out, "; {points} of {out_of} points\n")?;
    let rows = trials
        .iter()
        .map(|it| [it.name.clone(), format!("{}/{}", it.points, it.out_of), it.verdict.clone()]);
    writeln!(out, "{}", output::table(["trial", "points", "verdict"], &[1], rows))?;
    (1..).zip(&grade.feedback).try_for_each(|(number, feedback)| tell(number, feedback, out))
}

fn tell(number: usize, feedback: &Feedback, out: &mut Out) -> io::Result<()> {
    let Feedback { violations, trials, notes, stderr, smallest, page, .. } = feedback;
    let others = match trials.len() - 1 {
        0 => String::new(),
        more => format!(" and {}", counted(more, "other trial")),
    };
    writeln!(out, "\nCause {number}, in `{}`{others}\n", trials[0])?;
    match smallest {
        Some(smallest) => writeln!(out, "{}", failure::describe(smallest))?,
        None => writeln!(out, "{}", plain(&violations.join("; ")))?,
    }
    notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
    stderr.lines().try_for_each(|line| writeln!(out, "stderr: {line}"))?;
    page.iter().try_for_each(|page| writeln!(out, "watch it: {page}"))
}
