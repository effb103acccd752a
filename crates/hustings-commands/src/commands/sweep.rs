//! `hustings sweep`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hustings::Sweep;
use hustings::report::{Figure, Summary};

use crate::content::Content;
use crate::experiment::{self, SPREAD, spread_cells};
use crate::failure::{self, explained, record};
use crate::options::RunOptions;
use crate::output::{self, Out};
use crate::output_file::Outputs;
use crate::subject::Subject;

const FAILURES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,

    /// How many runs to make
    #[arg(long, value_name = "N", default_value_t = 1000)]
    runs: u64,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write the steps of the smallest failure to this file, for `run --schedule`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Write a page that replays the smallest failure to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Write a row for each run to this file, as CSV
    #[arg(long, value_name = "FILE")]
    runs_csv: Option<PathBuf>,

    /// Write a chart of the distribution of the figure that --cdf names to this file
    #[arg(long, value_name = "FILE", requires = "cdf")]
    svg: Option<PathBuf>,

    /// The figure whose distribution to chart, such as messages or failover_ms
    #[arg(long, value_name = "FIGURE", value_parser = experiment::figure, requires = "svg")]
    cdf: Option<Figure>,

    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let options = &self.options;
        let progress = output::progress(Some(self.runs), "runs");
        let run = options.run(self.subject.start()?)?;
        let source = options.topology.as_deref().map(Path::new);
        let inputs = Vec::from_iter(self.subject.files().map(Some).chain([source]));
        let paths = [
            (Content::Trace, &self.trace),
            (Content::Page, &self.html),
            (Content::Runs, &self.runs_csv),
            (Content::Chart, &self.svg),
        ];
        let outputs = Outputs::open(&paths, &inputs)?;
        self.cdf.map_or(Ok(()), |figure| experiment::require_figure(figure, [&run].into_iter()))?;
        let mut sweep = run.sweep(self.runs);
        if self.runs_csv.is_some() || self.cdf.is_some() {
            sweep = sweep.keep_rows();
        }
        sweep = options.engine.into_iter().fold(sweep, Sweep::engine);
        sweep = options.threads.into_iter().fold(sweep, Sweep::threads);
        let swept = sweep.on_progress(move |runs| progress.inc(runs)).execute();
        let mut summary = match swept {
            Ok(summary) => summary,
            Err(error) => return Err(explained(error, &options.file.flags(), Some(outputs))),
        };
        for failure in &mut summary.failures {
            failure.replay += &options.file.flags();
        }
        summary.smallest.iter_mut().for_each(|smallest| smallest.replay += &options.file.flags());
        output::present(&summary, self.json, describe)?;
        experiment::write(&title(&summary), std::slice::from_ref(&summary), self.cdf, &outputs)?;
        let wants_steps = self.trace.is_some() || self.html.is_some();
        match summary.smallest.as_ref().and_then(|smallest| smallest.schedule.as_ref()) {
            Some(schedule) if wants_steps => record(schedule, outputs)?,
            _ => {
                if wants_steps {
                    output::note(
                        "note: there are no steps of a failure, so no file is written of them",
                    );
                }
                outputs.finish()?;
            }
        }
        Ok(output::exit_code(summary.is_ok()))
    }
}

fn title(Summary { algorithm, topology, runs, seed, .. }: &Summary) -> String {
    format!("{algorithm} on {topology}: {runs} runs, from seed {seed} on")
}

fn describe(summary: &Summary, out: &mut Out) -> io::Result<()> {
    let Summary { runs, failures, .. } = summary;
    writeln!(out, "{}\n", title(summary))?;
    match (summary.is_ok(), failures.len()) {
        (true, 0) => writeln!(out, "ok: every run was verified")?,
        (true, _) => writeln!(out, "ok: no more errors than a Monte Carlo algorithm is allowed")?,
        (false, failed) => writeln!(out, "failed: {failed} of {runs} runs")?,
    }
    if let Some(rate) = summary.error_rate {
        let (errors, observed, epsilon) = (rate.errors, rate.observed, rate.epsilon);
        // Enough decimals that a single error does not show as zero.
        let decimals = runs.ilog10() as usize + 1;
        writeln!(
            out,
            "several leaders in {errors} runs: a rate of {observed:.decimals$}, beside epsilon {epsilon}"
        )?;
    }

    // A Las Vegas run is bounded by its own rounds, so no one figure holds for all seeds.
    let las_vegas = summary.rounds.is_some() && summary.error_rate.is_none();
    let bound =
        summary.bound.map(|most| if las_vegas { "per round".to_owned() } else { most.to_string() });
    let is_shown =
        |it: &&Figure| it.is_special() || ["messages", "virtual_ms", "ticks"].contains(&it.name);
    let rows = Figure::ALL.iter().filter(is_shown).filter_map(|&figure| {
        let cells = spread_cells(figure, summary.spread(figure.name)?);
        let bound = bound.clone().filter(|_| figure.name == "messages").unwrap_or_default();
        Some(Vec::from_iter([figure.title.to_owned()].into_iter().chain(cells).chain([bound])))
    });
    let header = [""].into_iter().chain(SPREAD).chain(["bound"]);
    writeln!(out, "\n{}", output::table(header, &[1, 2, 3, 4, 5, 6], rows))?;

    if summary.runs_by_rounds.len() > 1 {
        let rows = summary.runs_by_rounds.iter().map(|(rounds, &count)| {
            let bar = "#".repeat((40.0 * count as f64 / *runs as f64).round() as usize);
            [rounds.to_string(), count.to_string(), bar]
        });
        writeln!(out, "\n{}", output::table(["rounds", "runs", ""], &[0, 1], rows))?;
    }
    for failure in failures.iter().take(FAILURES_SHOWN) {
        let reasons = failure.violations.join("; ");
        writeln!(out, "\n{}: {reasons}\n  {}", failure.verdict, failure.replay)?;
    }
    if failures.len() > FAILURES_SHOWN {
        writeln!(out, "\nand {} more, which `--json` lists", failures.len() - FAILURES_SHOWN)?;
    }
    match &summary.smallest {
        Some(smallest) => {
            writeln!(out, "\n{}\nreplay: {}", failure::describe(smallest), smallest.replay)
        }
        None => Ok(()),
    }
}
