//! `hustings compare`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use hustings::report::{self, Summary};
use hustings::{AnyAlgorithm, Ids, Program, Run, Sweep, Topology};
use serde::Serialize;

use crate::failure::explained;
use crate::options::{AlgorithmParser, RunOptions};
use crate::output::{self, Out, counted};
use crate::output_file::{Content, Outputs};
use crate::source::suitable_family;
use crate::subject::files_of;

const FAMILY_HELP: &str = "ring, path, star, tree, complete, chordal, bipartite, grid, torus, \
                           hypercube or random [default: one that suits the algorithms]";

const IDS_HELP: &str = "Some of random, sparse, ascending, descending, bit-reversal and \
                        fibonacci, with commas between [default: random]";

#[derive(clap::Args)]
#[command(mut_arg("topology", |arg| arg.value_name("FAMILY").help(FAMILY_HELP)))]
#[command(mut_arg("ids", |arg| arg.value_name("LAYOUT,…").help(IDS_HELP)))]
#[command(mut_args(|arg| match arg.get_help_heading() {
    Some("Network files") => arg.hide(true),
    _ => arg,
}))]
pub(crate) struct Args {
    /// Some of those that `list` shows, with commas between
    #[arg(value_parser = AlgorithmParser, hide_possible_values = true)]
    #[arg(required_unless_present = "exec", value_delimiter = ',')]
    algorithms: Vec<AnyAlgorithm>,

    /// A protocol in any language, to measure beside them
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,

    /// Numbers of nodes; each becomes the nearest that the family can build
    #[arg(long, value_name = "N,N,…", value_delimiter = ',', default_value = "8,16,32,64,128,256")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    sizes: Vec<usize>,

    /// How many runs to make of each algorithm at each size
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write the figures to this file, as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write a chart to this file, as SVG
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    #[command(flatten)]
    options: RunOptions,
}

#[derive(Serialize)]
struct Comparison {
    family: String,
    runs: u64,
    seed: u64,
    sweeps: Vec<Summary>,
}

impl Args {
    pub(crate) fn execute(mut self) -> anyhow::Result<ExitCode> {
        if let Some(command) = &self.exec {
            let program = Program::start(command)?;
            let name = AnyAlgorithm::from(program.clone()).spec().name;
            let is_taken = self.algorithms.iter().any(|other| other.spec().name == name);
            self.algorithms.push(if is_taken { program.called("program") } else { program }.into());
        }
        self.options.file.refuse_any("compare builds its own networks")?;
        let family = self.family()?;
        self.options.refuse_unused(&self.algorithms)?;
        let runs = self.admitted_runs(&family)?;
        let inputs = Vec::from_iter(files_of(self.exec.as_deref().unwrap_or_default()).map(Some));
        let outputs =
            Outputs::open(&[(Content::Table, &self.csv), (Content::Chart, &self.svg)], &inputs)?;
        let sweeps = self.measure(runs)?;
        let comparison = Comparison { family, runs: self.runs, seed: sweeps[0].seed, sweeps };
        output::present(&comparison, self.json, describe)?;
        if let Some(mut file) = outputs.get(Content::Table) {
            output::unless_closed(file.write_all(&csv(&comparison.sweeps)?))?;
        }
        if let Some(mut file) = outputs.get(Content::Chart) {
            let chart = report::chart(&comparison.title(), &comparison.sweeps);
            output::unless_closed(file.write_all(chart.as_bytes()))?;
        }
        outputs.finish()?;
        Ok(output::exit_code(comparison.sweeps.iter().all(Summary::is_ok)))
    }

    fn family(&self) -> anyhow::Result<String> {
        let Some(family) = &self.options.topology else {
            return Ok(suitable_family(&self.algorithms).unwrap_or("random").to_owned());
        };
        ensure!(
            !family.contains([':', '.', '/', '\\']),
            "`{family}` is one network, and compare needs a family of them; \
             write it like `--topology ring --sizes 16,64`"
        );
        Ok(family.trim().to_lowercase())
    }

    /// Each algorithm at each size, once it is known that none will be refused.
    fn admitted_runs(&self, family: &str) -> anyhow::Result<Vec<(String, Run)>> {
        let near = self.sizes.iter().map(|&size| Topology::near(family, size));
        let mut topologies = near.collect::<Result<Vec<_>, _>>()?;
        topologies.sort_by_key(Topology::nodes);
        topologies.dedup_by_key(|topology| topology.nodes());

        let layouts = self.options.layouts();
        for (place, ids) in layouts.iter().enumerate() {
            ensure!(!layouts[..place].contains(ids), "{ids} is named twice; name each layout once");
        }
        let (mut runs, mut names) = (Vec::new(), Vec::new());
        for algorithm in self.options.configure_each(&self.algorithms)? {
            let name = algorithm.spec().name;
            ensure!(!names.contains(&name), "{name} is named twice; name each algorithm once");
            names.push(name);
            let run = self.options.without_topology(algorithm.clone())?;
            // Anonymous nodes have no ids to lay out.
            let layouts = if algorithm.is_anonymous() { &[] } else { layouts };
            let mut series: Vec<Run> =
                layouts.iter().map(|ids| run.clone().ids(ids.clone())).collect();
            series.extend(layouts.is_empty().then(|| run.ids(Ids::default())));
            for (run, topology) in
                series.iter().flat_map(|run| topologies.iter().map(move |on| (run, on)))
            {
                let run = run.clone().topology(topology.clone());
                let title = format!("{name} on {topology}");
                drop(run.prepare().context(title.clone())?);
                runs.push((title, run));
            }
        }
        Ok(runs)
    }

    fn measure(&self, runs: Vec<(String, Run)>) -> anyhow::Result<Vec<Summary>> {
        let progress = output::progress(Some(self.runs.saturating_mul(runs.len() as u64)), "runs");
        let mut sweeps: Vec<Summary> = Vec::new();
        for (title, run) in runs {
            // All begin from one seed, so that the algorithms meet the same networks.
            let run = sweeps.first().map(|first| first.seed).into_iter().fold(run, Run::seed);
            let progress = progress.clone();
            let mut sweep = run
                .sweep(self.runs)
                .without_shrinking()
                .on_progress(move |runs| progress.inc(runs));
            sweep = self.options.engine.into_iter().fold(sweep, Sweep::engine);
            sweep = self.options.threads.into_iter().fold(sweep, Sweep::threads);
            sweeps
                .push(sweep.execute().map_err(|error| explained(error, "", None)).context(title)?);
        }
        Ok(sweeps)
    }
}

impl Comparison {
    fn title(&self) -> String {
        let Self { family, seed, .. } = self;
        let runs = counted(self.runs as usize, "run");
        format!("On {family} networks: {runs} at each size, from seed {seed} on")
    }
}

fn describe(comparison: &Comparison, out: &mut Out) -> io::Result<()> {
    let mut sweeps: Vec<_> = comparison.sweeps.iter().collect();
    sweeps.sort_by_key(|sweep| sweep.nodes);
    let with_ids = sweeps.iter().any(|sweep| sweep.ids != sweeps[0].ids);
    let header =
        ["n", "algorithm", "messages", "min", "max", "bound", "time", "delays", "bound", ""];
    let table = output::table(
        header,
        &[0, 2, 3, 4, 5, 6, 7, 8],
        sweeps.iter().map(|sweep| row(sweep, with_ids)),
    );
    writeln!(out, "{}\n\n{table}\n", comparison.title())?;

    let Some(failed) = sweeps.iter().find(|sweep| !sweep.is_ok()) else {
        let erred = sweeps.iter().any(|sweep| !sweep.failures.is_empty());
        let excuse = if erred { ", but for the errors that Monte Carlo is allowed" } else { "" };
        return writeln!(out, "ok: every run was verified{excuse}");
    };
    let first = &failed.failures[0];
    writeln!(out, "{}: {}\n  {}", first.verdict, first.violations.join("; "), first.replay)
}

fn row(sweep: &Summary, with_ids: bool) -> [String; 10] {
    let mean = |mean: f64| if mean < 1e12 { format!("{mean:.1}") } else { format!("{mean:.2e}") };
    let millis = sweep.virtual_ms.map(|time| format!("{} ms", mean(time.mean)));
    let ticks = sweep.ticks.map(|time| format!("{} ticks", mean(time.mean)));
    let failures = sweep.failures.len();
    [
        Some(sweep.nodes.to_string()),
        Some(if with_ids {
            format!("{}, {}", sweep.algorithm, sweep.ids)
        } else {
            sweep.algorithm.to_owned()
        }),
        Some(mean(sweep.messages.mean)),
        Some(sweep.messages.min.to_string()),
        Some(sweep.messages.max.to_string()),
        sweep.bound.map(|bound| bound.to_string()),
        millis.or(ticks),
        sweep.delays.map(|delays| mean(delays.mean)),
        sweep.delays_bound.map(|bound| bound.to_string()),
        (failures > 0).then(|| format!("{failures} failed")),
    ]
    .map(Option::unwrap_or_default)
}

fn csv(sweeps: &[Summary]) -> anyhow::Result<Vec<u8>> {
    fn columns<T>(spread: Option<report::Spread<T>>) -> (Option<T>, Option<f64>, Option<T>) {
        spread.map_or((None, None, None), |of| (Some(of.min), Some(of.mean), Some(of.max)))
    }
    const HEADER: &str = "algorithm topology nodes seed runs failures \
        messages_min messages_mean messages_max messages_bound ms_min ms_mean ms_max \
        ticks_min ticks_mean ticks_max delays_min delays_mean delays_max delays_bound ids";

    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(HEADER.split(' '))?;
    for s in sweeps {
        let about =
            (output::cell(s.algorithm), &s.topology, s.nodes, s.seed, s.runs, s.failures.len());
        let times = (columns(s.virtual_ms), columns(s.ticks), columns(s.delays), s.delays_bound);
        csv.serialize((about, columns(Some(s.messages)), s.bound, times, &s.ids))?;
    }
    Ok(csv.into_inner()?)
}
