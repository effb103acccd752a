//! `hustings run`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use hustings::protocol::{Promise, Quantity, Value, Winner};
use hustings::report::Tree;
use hustings::{AnyAlgorithm, Engine, Error, Report, Schedule, Trial};

use crate::content::Content;
use crate::failure::explained;
use crate::options::RunOptions;
use crate::output::{self, Out, counted};
use crate::output_file::Outputs;
use crate::subject::Subject;
use crate::system;

const FAULTS_SHOWN: usize = 6;
const VALUE_CHARS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write every event to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Write a page that replays the run to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Replay this trace: take the same steps, with the settings that it was recorded with
    #[arg(long, value_name = "FILE")]
    schedule: Option<PathBuf>,

    #[command(flatten)]
    options: RunOptions,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        if self.options.engine == Some(Engine::Inline) {
            self.options.refuse(&["threads"], "the inline engine is one loop")?;
        }
        let schedule = self.schedule.as_deref().map(read_schedule).transpose()?;
        let algorithm = self.subject.start()?;
        let run = match &schedule {
            Some(schedule) => self.options.replay(algorithm.clone(), schedule)?,
            None => self.options.run(algorithm.clone())?,
        };
        let trial = run.prepare()?;
        let source = self.options.topology.as_deref().or(schedule.as_ref().map(Schedule::topology));
        let mut inputs = vec![source.map(Path::new), self.schedule.as_deref()];
        inputs.extend(self.subject.files().map(Some));
        let paths = [(Content::Trace, &self.trace), (Content::Page, &self.html)];
        let outputs = Outputs::open(&paths, &inputs)?;
        let report = self.drive(outputs.attach(trial));
        // The steps up to a program's failure are worth as much as those of any other run.
        if matches!(report, Ok(_) | Err(Error::Program(_))) {
            outputs.finish()?;
        }
        let report = report.map_err(|error| explained(error, &self.options.file.flags(), None))?;
        output::present(&report, self.json, |report, out| {
            describe(report, &algorithm, out)?;
            if !report.is_ok() && schedule.is_none() {
                writeln!(out, "replay: {}{}", run.command_line(), self.options.file.flags())?;
            }
            Ok(())
        })?;
        Ok(output::exit_code(report.is_ok()))
    }

    fn drive(&self, trial: Trial) -> Result<Report, Error> {
        let progress = output::progress(None, "messages");
        let trial = trial.on_progress(move |messages| progress.set_position(messages));
        let RunOptions { engine, clock, threads, .. } = self.options;
        match engine {
            Some(Engine::Inline) => trial.inline(),
            _ => system::run_as_tasks(trial, clock.unwrap_or_default(), threads),
        }
    }
}

fn read_schedule(path: &Path) -> anyhow::Result<Schedule> {
    let read = || Schedule::read(system::open(path)?);
    read().with_context(|| format!("cannot replay {}", path.display()))
}

fn describe(report: &Report, algorithm: &AnyAlgorithm, out: &mut Out) -> io::Result<()> {
    let Report { algorithm: name, topology, verdict, .. } = report;
    let sizes = [(report.nodes, "node"), (report.edges, "link"), (report.initiators, "initiator")];
    let sizes = sizes.map(|(count, noun)| counted(count, noun));
    writeln!(out, "{name} on {topology}: {}\n", sizes.join(", "))?;

    for reason in report.reasons() {
        writeln!(out, "{verdict}: {}", output::plain(reason))?;
    }
    for unverified in report.not_verified.iter().filter(|_| report.is_ok()) {
        writeln!(out, "not verified: {unverified}")?;
    }
    for note in notes(report, algorithm) {
        writeln!(out, "note: {note}")?;
    }
    writeln!(out, "\n{}\n", output::table(["", "count", "bound"], &[1], costs(report)))?;

    if let Some((name, sent)) = &report.messages.busiest {
        writeln!(out, "busiest: node {name} sent {sent}")?;
    }
    if let Some(rounds) = report.rounds {
        writeln!(out, "rounds: {rounds}")?;
    }
    if let Some(terms) = report.terms {
        writeln!(out, "terms: {terms}")?;
    }
    if let Some(millis) = report.leaderless_ms {
        writeln!(out, "without a leader: {millis:.1} ms")?;
    }
    if let Some(millis) = report.failover_ms {
        writeln!(out, "longest failover: {millis:.1} ms")?;
    }
    if let Some(bytes) = report.messages.bytes {
        writeln!(out, "bytes sent: {bytes}")?;
    }
    if !report.inputs.is_empty() {
        writeln!(out, "inputs: {}", abridged(&Value::new(&report.inputs)))?;
    }
    if let Some(outputs) = &report.outputs {
        writeln!(out, "outputs: {}", abridged(&Value::new(outputs)))?;
    }
    if !report.faults.is_empty() {
        let shown = report.faults[..report.faults.len().min(FAULTS_SHOWN)].join(" ");
        match report.faults.len().saturating_sub(FAULTS_SHOWN) {
            0 => writeln!(out, "faults: {shown}")?,
            more => writeln!(out, "faults: {shown} and {more} more, which `--json` lists")?,
        }
    }
    if let Some(waits) = report.waits {
        writeln!(out, "waits: {:.1} ms on average, {:.1} ms at most", waits.mean_ms, waits.max_ms)?;
    }
    let simulated = match (report.time.virtual_ms, report.time.ticks) {
        (Some(millis), _) => format!("{millis:.1} ms virtual, "),
        (_, Some(ticks)) => format!("{ticks} ticks, "),
        _ => String::new(),
    };
    writeln!(out, "time: {simulated}{:.1} ms real", report.time.wall_ms)?;
    writeln!(out, "seed: {}", report.seed)
}

fn abridged(value: &Value) -> String {
    let short = format!("{value:.VALUE_CHARS_SHOWN$}");
    if short == value.to_string() { short } else { short + "… and more, which `--json` lists" }
}

/// What a reader needs to know so as not to mistake the findings.
fn notes(report: &Report, algorithm: &AnyAlgorithm) -> Vec<String> {
    let (spec, mut notes) = (algorithm.spec(), Vec::new());
    if algorithm.is_anonymous() {
        notes.push("the nodes have no ids, and are shown by their index from 0".to_owned());
    }
    if spec.promises.contains(&Promise::Leader(Winner::LowestInitiator)) {
        notes.push(format!("{} always elects the lowest initiator", spec.name));
    }
    let weighs_one_each =
        |tree: &Tree| tree.edges.len() > 1 && tree.weight == tree.edges.len() as f64;
    if spec.promises.contains(&Promise::MinimumSpanningTree)
        && report.tree.as_ref().is_some_and(weighs_one_each)
    {
        let cure = "if a file has weights under another name than `weight`, give `--weight NAME`";
        notes.push(format!("its links weigh 1 on average; {cure}"));
    }
    if spec.error_rate > 0.0 && report.leaders > 1 {
        let chance = spec.error_rate;
        notes
            .push(format!("it may err with a chance of {chance}; `sweep` shows how often it does"));
    }
    notes
}

/// A row for each kind of message, for their total, and for whatever else has a bound.
fn costs(report: &Report) -> Vec<[String; 3]> {
    let row = |label: String, quantity: Quantity, value: u128| {
        let checks = report.bounds.iter().filter(|check| check.quantity == quantity);
        let limits = checks.map(|check| {
            let broken = if check.held { "" } else { "  BROKEN" };
            format!("{}{broken}", quantity.between(check.least, check.most))
        });
        [label, value.to_string(), limits.collect::<Vec<_>>().join(", ")]
    };
    let kinds = report.messages.by_kind.iter();
    let mut rows: Vec<_> = kinds
        .map(|(&kind, &count)| row(kind.to_owned(), Quantity::Kind(kind), count.into()))
        .collect();
    rows.push(row("all messages".to_owned(), Quantity::Messages, report.messages.total.into()));
    let others = report.bounds.iter();
    let others =
        others.filter(|check| !matches!(check.quantity, Quantity::Messages | Quantity::Kind(_)));
    rows.extend(others.map(|check| row(check.quantity.to_string(), check.quantity, check.value)));
    rows
}
