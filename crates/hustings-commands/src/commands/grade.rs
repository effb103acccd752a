//! `hustings grade`

mod args;
mod class;

use std::io::{self, Write};
use std::process::ExitCode;

use hustings::report::{Feedback, Grade};

pub(crate) use self::args::Args;
use crate::failure::{self, explained};
use crate::output::{self, Out, counted, plain};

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
