//! `hustings sweep`

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hustings::Sweep;
use hustings::report::{Spread, Summary};

use crate::failure::{self, explained, record};
use crate::options::RunOptions;
use crate::output::{self, Out};
use crate::output_file::{Content, Outputs};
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

    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let options = &self.options;
        let progress = output::progress(Some(self.runs), "runs");
        let mut sweep = options.run(self.subject.start()?)?.sweep(self.runs);
        let source = options.topology.as_deref().map(Path::new);
        let inputs = Vec::from_iter(self.subject.files().map(Some).chain([source]));
        let outputs =
            Outputs::open(&[(Content::Trace, &self.trace), (Content::Page, &self.html)], &inputs)?;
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
        match summary.smallest.as_ref().and_then(|smallest| smallest.schedule.as_ref()) {
            _ if self.trace.is_none() && self.html.is_none() => {}
            Some(schedule) => record(schedule, outputs)?,
            None => output::note("note: there are no steps of a failure, so no file is written"),
        }
        Ok(output::exit_code(summary.is_ok()))
    }
}

fn describe(summary: &Summary, out: &mut Out) -> io::Result<()> {
    let Summary { algorithm, topology, runs, seed, failures, .. } = summary;
    writeln!(out, "{algorithm} on {topology}: {runs} runs, from seed {seed} on\n")?;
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
    let rows = [
        Some(row("messages", summary.messages, bound)),
        summary.rounds.map(|rounds| row("rounds", rounds, None)),
        summary.terms.map(|terms| row("terms", terms, None)),
        summary.leaderless_ms.map(|millis| row("ms without a leader", millis, None)),
        summary.virtual_ms.map(|millis| row("virtual ms", millis, None)),
        summary.ticks.map(|ticks| row("ticks", ticks, None)),
    ];
    let header = ["", "min", "mean", "max", "bound"];
    writeln!(out, "\n{}", output::table(header, &[1, 2, 3, 4], rows.into_iter().flatten()))?;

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

fn row(label: &str, spread: Spread<impl Display>, bound: Option<String>) -> [String; 5] {
    let Spread { min, mean, max, .. } = spread;
    let mean = match mean {
        ..100.0 => format!("{mean:.3}"),
        100.0..1e12 => format!("{mean:.1}"),
        // Synchronous times outgrow the digits that a float gets right.
        _ => format!("{mean:.3e}"),
    };
    [label.to_owned(), format!("{min:.1}"), mean, format!("{max:.1}"), bound.unwrap_or_default()]
}
