//! `steer`, by which a reader of the site chooses each step of a run.

use std::path::PathBuf;
use std::process::ExitCode;

use hustings::steering::Choice;
use hustings::{Error, Report};
use serde::Serialize;

use crate::content::Content;
use crate::failure::explained;
use crate::options::RunOptions;
use crate::output;
use crate::output_file::Outputs;
use crate::subject::Subject;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,

    /// The steps to take, each by its place among the choices that there are by then
    #[arg(long, value_delimiter = ',')]
    picks: Vec<usize>,

    /// Write the steps so far to this file, for `run --schedule`
    #[arg(long)]
    trace: Option<PathBuf>,

    /// Write a page that replays them to this file
    #[arg(long)]
    html: Option<PathBuf>,

    #[command(flatten)]
    options: RunOptions,
}

#[derive(Serialize)]
struct Position {
    report: Report,
    choices: Vec<Choice>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let (run, choices) = self.options.run(self.subject.start()?)?.steer(&self.picks)?;
        let paths = [(Content::Trace, &self.trace), (Content::Page, &self.html)];
        let outputs = Outputs::open(&paths, &[])?;
        let report = outputs.attach(run.prepare()?).inline();
        if matches!(report, Ok(_) | Err(Error::Program(_))) {
            outputs.finish()?;
        }
        let report = report.map_err(|error| explained(error, &self.options.file.flags(), None))?;
        // The site reads the result itself, so there is no text for people.
        output::present(&Position { report, choices }, false, |_, _| Ok(()))?;
        Ok(ExitCode::SUCCESS)
    }
}
