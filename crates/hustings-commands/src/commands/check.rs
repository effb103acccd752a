//! `hustings check`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hustings::check::{Check, Findings, Verdict};
use hustings::{AnyAlgorithm, Elect, Run, Topology};

use crate::content::Content;
use crate::failure::{explained, record};
use crate::options::{RunOptions, TIMES};
use crate::output::{self, Out, counted};
use crate::output_file::Outputs;
use crate::source::suitable_family;
use crate::subject::Subject;

#[derive(clap::Args)]
#[command(mut_args = reword)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write the counterexample to this file, for `run --schedule`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Write a page that replays the counterexample to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Give up when the search uses this many MiB of memory
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    memory: usize,

    /// Follow a randomised algorithm for at most this many rounds [default: 2]
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,

    /// Follow an algorithm that has terms, such as Raft's election, up to this term [default: 2]
    #[arg(long, value_name = "N")]
    terms: Option<u64>,

    /// Try at most this many values of each random draw [default: 4]
    #[arg(long, value_name = "N")]
    draws: Option<u64>,

    /// Do not verify the message bounds, which saves a second search
    #[arg(long)]
    no_bounds: bool,

    #[command(flatten)]
    options: RunOptions,
}

/// Says what the shared options mean in a check.
fn reword(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "topology" => {
            arg.help("A network such as ring:4, or a file [default: three or four nodes]")
        }
        "ids" => arg
            .help("A layout such as ascending, a list such as 5,2,9, or all: every layout in turn"),
        "budget" => arg.help("Give up after this many states [default: 10000000]"),
        "crash" => {
            arg.help("A node that is down from the start (5@0s) or may crash at any moment (5@1s)")
        }
        "restart" => arg.help("A crashed node that comes back, at any later moment: 5@2s"),
        "pause" => {
            arg.help("A node that may pause at any moment, for any length of time: 5@1s..3s")
        }
        "partition" => {
            arg.help("Nodes that may be cut off at any moment, for any length of time: 1,2@1s..3s")
        }
        "duplicate" => arg.help("If above 0, one message of each node may arrive twice"),
        "chaos" => arg.help("Any one node may crash and restart, or be cut off for a while"),
        "start" => arg.help("A node that starts, at any moment: 5@0s"),
        "until" => arg.help("For an endless algorithm, the time beyond which no timer runs out"),
        "loss" => arg.help("If above 0, any message may be lost"),
        "initiators" => arg.help(
            "Who starts: all (every set of nodes that may start), a count \
             (every set of that size), or a list such as ids:5,9",
        ),
        "stagger" => arg.help(
            "If above 0s, let nodes start after messages have arrived, even if \
             the algorithm does not allow that",
        ),
        "seed" => arg.help("The source of the ids, ports and weights [default: random, and shown]"),
        "cut" => arg.help(
            "A link that may be cut one way at any moment, for any length of time: 1,2@1s..3s",
        ),
        "slow" => arg.hide(true),
        id if TIMES.contains(&id) => arg.hide(true),
        _ => arg,
    }
}

impl Args {
    pub(crate) fn execute(mut self) -> anyhow::Result<ExitCode> {
        let algorithm = self.subject.start()?;
        let every_layout = !algorithm.is_anonymous() && self.options.take_every_layout();
        let run = self.run(&algorithm)?;
        let source = self.options.topology.as_deref().map(Path::new);
        let paths = [(Content::Trace, &self.trace), (Content::Page, &self.html)];
        let outputs =
            Outputs::open(&paths, &Vec::from_iter(self.subject.files().map(Some).chain([source])))?;
        let check = if every_layout { run.check().every_layout() } else { run.check() };
        let findings = match self.limit(check).execute() {
            Ok(findings) => findings,
            Err(error) => return Err(explained(error, &self.options.file.flags(), Some(outputs))),
        };
        output::present(&findings, self.json, |findings, out| {
            self.describe(findings, &algorithm, out)
        })?;
        match &findings.counterexample {
            _ if self.trace.is_none() && self.html.is_none() => {}
            Some(counterexample) => record(counterexample, outputs)?,
            None => output::note("note: there is no counterexample, so no file is written"),
        }
        Ok(match findings.verdict {
            Verdict::Incomplete => ExitCode::from(3),
            _ => output::exit_code(findings.is_ok()),
        })
    }

    /// An algorithm's example network is too large to check, so the default is a smaller one.
    fn run(&self, algorithm: &AnyAlgorithm) -> anyhow::Result<Run> {
        self.options.refuse(&TIMES, "a check tries every order of steps, in one loop")?;
        let run = self.options.run(algorithm.clone())?;
        if self.options.topology.is_some() {
            return Ok(run);
        }
        if let Some(topology) = algorithm.spec().checked_on {
            return Ok(run.topology(topology.parse()?));
        }
        let family = suitable_family(&[self.options.configure(algorithm.clone())?]);
        let small = (3..=5).flat_map(|nodes| Topology::near(family.unwrap_or("complete"), nodes));
        let mut runs = small.map(|topology| run.clone().topology(topology));
        Ok(runs.find(|run| run.prepare().is_ok()).unwrap_or(run))
    }

    fn limit(&self, check: Check) -> Check {
        let progress = output::progress(None, "states");
        let mut check = check
            .memory(self.memory.saturating_mul(1 << 20))
            .on_progress(move |states| progress.set_position(states));
        check = self.options.budget.into_iter().fold(check, Check::states);
        check = self.rounds.into_iter().fold(check, Check::rounds);
        check = self.terms.into_iter().fold(check, Check::terms);
        check = self.draws.into_iter().fold(check, Check::draws);
        if self.no_bounds { check.without_bounds() } else { check }
    }

    fn describe(
        &self,
        findings: &Findings,
        subject: &AnyAlgorithm,
        out: &mut Out,
    ) -> io::Result<()> {
        let Findings { algorithm, topology, states, steps, depth, coverage, .. } = findings;
        let (states, steps) =
            (counted(*states as usize, "state"), counted(*steps as usize, "step"));
        writeln!(out, "{algorithm} on {topology}: {states}, {steps}, {depth} deep\n")?;
        if findings.counterexample.is_some() && self.options.elect == Some(Elect::Lowest) {
            writeln!(
                out,
                "note: in messages the ids are mirrored, so that the lowest is highest\n"
            )?;
        }
        match (&findings.counterexample, &findings.stopped_at, findings.tallied_states) {
            (Some(counterexample), ..) => writeln!(out, "{counterexample}")?,
            _ if !findings.violations.is_empty() => {
                writeln!(out, "violated: {}", findings.violations.join("; "))?;
            }
            (None, Some(limit), None) => writeln!(
                out,
                "incomplete: nothing went wrong within {limit}; \
                 take a smaller network, or raise that limit"
            )?,
            (None, Some(limit), Some(_)) => writeln!(
                out,
                "incomplete: every run keeps the promises, but counting messages went past {limit}; \
                 raise that, or give `--no-bounds`"
            )?,
            (None, None, None) => {
                writeln!(out, "ok: every run that is covered below keeps the promises")?;
            }
            (None, None, Some(_)) => {
                writeln!(
                    out,
                    "ok: every run that is covered below keeps the promises and the message bounds"
                )?;
            }
        }
        let lists = [
            ("varied", &coverage.varied),
            ("not varied", &coverage.not_varied),
            ("not verified", &coverage.not_verified),
        ];
        for (title, list) in lists {
            write!(out, "\n{title}:")?;
            list.iter().try_for_each(|item| write!(out, "\n  {item}"))?;
        }
        writeln!(out, "\n\ntime: {:.1} ms\nseed: {}", findings.wall_ms, findings.seed)?;
        match (&findings.counterexample, &self.trace) {
            (None, _) => Ok(()),
            (_, None) => {
                writeln!(out, "replay: add `--trace FILE`, then use `run --schedule FILE`")
            }
            (_, Some(path)) => {
                let path = shell_escape::unix::escape(path.to_string_lossy());
                let flags = self.options.file.flags();
                writeln!(
                    out,
                    "replay: hustings run {} --schedule {path}{flags}",
                    subject.arguments()
                )
            }
        }
    }
}
