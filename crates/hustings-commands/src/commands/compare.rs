//! `hustings compare`

mod vary;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use hustings::report::{self, Figure, Summary};
use hustings::{AnyAlgorithm, Ids, Program, Run, Sweep, Topology};
use serde::Serialize;

use self::vary::{Series, Variation};
use crate::content::Content;
use crate::experiment::{self, SPREAD, spread_cells};
use crate::failure::explained;
use crate::options::{AlgorithmParser, RunOptions};
use crate::output::{self, Out, counted};
use crate::output_file::Outputs;
use crate::source::suitable_family;
use crate::subject::files_of;

const FAMILY_HELP: &str = "ring, path, star, tree, complete, chordal, bipartite, grid, torus, \
                           hypercube or random [default: one that suits the algorithms]";

const IDS_HELP: &str = "One or more of random, sparse, ascending, descending, bit-reversal and \
                        fibonacci, separated by commas [default: random]";

#[derive(clap::Args)]
#[command(mut_arg("topology", |arg| arg.value_name("FAMILY").help(FAMILY_HELP)))]
#[command(mut_arg("ids", |arg| arg.value_name("LAYOUT,…").help(IDS_HELP)))]
#[command(mut_args(|arg| match arg.get_help_heading() {
    Some("Network files") => arg.hide(true),
    _ => arg,
}))]
pub(crate) struct Args {
    /// Algorithms that `list` shows, separated by commas
    #[arg(value_parser = AlgorithmParser, hide_possible_values = true)]
    #[arg(required_unless_present = "exec", value_delimiter = ',')]
    algorithms: Vec<AnyAlgorithm>,

    /// A protocol in any language, to measure beside the algorithms
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,

    /// Numbers of nodes; each is rounded to the nearest size that the topology can have
    #[arg(long, value_name = "N,N,…", value_delimiter = ',', default_value = "8,16,32,64,128,256")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    sizes: Vec<usize>,

    /// How many runs to make of each algorithm at each size
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,

    /// Measure separately for each value of a parameter or an option, as in range=2,n,2n; may be repeated
    #[arg(long, value_name = "NAME=A,B,…", value_parser = Variation::parse)]
    vary: Vec<Variation>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Write the figures to this file, as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write a row for each run to this file, as CSV
    #[arg(long, value_name = "FILE")]
    runs_csv: Option<PathBuf>,

    /// Write a chart to this file, as SVG
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Have the chart show the distribution of this figure, such as messages or failover_ms
    #[arg(long, value_name = "FIGURE", value_parser = experiment::figure, requires = "svg")]
    cdf: Option<Figure>,

    #[command(flatten)]
    options: RunOptions,
}

/// One series at one size.
struct Point {
    title: String,
    run: Run,
    vary: BTreeMap<String, String>,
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
        vary::admit(&self.vary, &self.algorithms, &self.options)?;
        let points = self.admitted_points(&family)?;
        let inputs = Vec::from_iter(files_of(self.exec.as_deref().unwrap_or_default()).map(Some));
        let paths = [
            (Content::Table, &self.csv),
            (Content::Runs, &self.runs_csv),
            (Content::Chart, &self.svg),
        ];
        let outputs = Outputs::open(&paths, &inputs)?;
        if let Some(figure) = self.cdf {
            // The points of each series begin with the smallest.
            let sizes = Self::topologies(&self.sizes, &family)?.len();
            experiment::require_figure(
                figure,
                points.iter().step_by(sizes).map(|point| &point.run),
            )?;
        }
        let sweeps = self.measure(points)?;
        let comparison = Comparison { family, runs: self.runs, seed: sweeps[0].seed, sweeps };
        output::present(&comparison, self.json, |it, out| describe(it, self.cdf, out))?;
        experiment::write(&comparison.title(), &comparison.sweeps, self.cdf, &outputs)?;
        if let Some(mut file) = outputs.get(Content::Table) {
            output::unless_closed(file.write_all(&csv(&comparison.sweeps)?))?;
        }
        if let Some(mut file) = outputs.get(Content::Chart).filter(|_| self.cdf.is_none()) {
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

    fn topologies(sizes: &[usize], family: &str) -> anyhow::Result<Vec<Topology>> {
        let near = sizes.iter().map(|&size| Topology::near(family, size));
        let mut topologies = near.collect::<Result<Vec<_>, _>>()?;
        topologies.sort_by_key(Topology::nodes);
        topologies.dedup_by_key(|topology| topology.nodes());
        Ok(topologies)
    }

    /// Each series at each size, once it is known that none will be refused.
    fn admitted_points(&self, family: &str) -> anyhow::Result<Vec<Point>> {
        let topologies = Self::topologies(&self.sizes, family)?;
        let layouts = self.options.layouts();
        for (place, ids) in layouts.iter().enumerate() {
            ensure!(!layouts[..place].contains(ids), "{ids} is named twice; name each layout once");
        }
        let (mut points, mut names) = (Vec::new(), Vec::new());
        for algorithm in self.options.configure_each(&self.algorithms)? {
            let name = algorithm.spec().name;
            ensure!(!names.contains(&name), "{name} is named twice; name each algorithm once");
            names.push(name);
            let run = self.options.without_topology(algorithm.clone())?;
            // Anonymous nodes have no ids to lay out.
            let layouts = if algorithm.is_anonymous() { &[] } else { layouts };
            let mut runs: Vec<Run> =
                layouts.iter().map(|ids| run.clone().ids(ids.clone())).collect();
            runs.extend(layouts.is_empty().then(|| run.ids(Ids::default())));
            let series: Vec<Series> = runs.into_iter().map(|run| (run, BTreeMap::new())).collect();
            let series =
                self.vary.iter().try_fold(series, |series, it| it.apply(series, &algorithm))?;
            for (run, vary) in series {
                let values: String =
                    vary.iter().map(|(name, value)| format!(" with {name}={value}")).collect();
                for topology in &topologies {
                    let (run, title) = (
                        run.clone().topology(topology.clone()),
                        format!("{name}{values} on {topology}"),
                    );
                    drop(run.prepare().context(title.clone())?);
                    points.push(Point { title, run, vary: vary.clone() });
                }
            }
        }
        Ok(points)
    }

    fn measure(&self, points: Vec<Point>) -> anyhow::Result<Vec<Summary>> {
        let progress =
            output::progress(Some(self.runs.saturating_mul(points.len() as u64)), "runs");
        let mut sweeps: Vec<Summary> = Vec::new();
        for Point { title, run, vary } in points {
            // All begin from one seed, so that the algorithms meet the same networks.
            let run = sweeps.first().map(|first| first.seed).into_iter().fold(run, Run::seed);
            let progress = progress.clone();
            let mut sweep = run
                .sweep(self.runs)
                .without_shrinking()
                .on_progress(move |runs| progress.inc(runs));
            sweep = self.options.engine.into_iter().fold(sweep, Sweep::engine);
            sweep = self.options.threads.into_iter().fold(sweep, Sweep::threads);
            if self.runs_csv.is_some() || self.cdf.is_some() {
                sweep = sweep.keep_rows();
            }
            let mut summary =
                sweep.execute().map_err(|error| explained(error, "", None)).context(title)?;
            summary.vary = vary;
            sweeps.push(summary);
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

fn describe(comparison: &Comparison, cdf: Option<Figure>, out: &mut Out) -> io::Result<()> {
    let mut sweeps: Vec<_> = comparison.sweeps.iter().collect();
    sweeps.sort_by_key(|sweep| sweep.nodes);
    let with_ids =
        sweeps.iter().any(|sweep| sweep.ids != sweeps[0].ids && !sweep.vary.contains_key("ids"));
    let is_had = |figure: &Figure| sweeps.iter().any(|sweep| sweep.spread(figure.name).is_some());
    let special: Vec<Figure> =
        Figure::ALL.iter().copied().filter(|it| it.is_special() && is_had(it)).collect();

    let mut header = vec!["n", "algorithm"];
    match cdf {
        Some(figure) => header.extend([figure.name].into_iter().chain(SPREAD)),
        None => header.extend(COSTS.into_iter().chain(special.iter().map(|figure| figure.name))),
    }
    let row = |sweep: &&Summary| {
        let ids = if with_ids { format!(", {}", sweep.ids) } else { String::new() };
        let mut row =
            vec![sweep.nodes.to_string(), format!("{}{}{ids}", sweep.algorithm, sweep.variant())];
        row.extend(
            cdf.map_or_else(|| costs(sweep, &special), |figure| distribution(sweep, figure)),
        );
        row.push(if sweep.failures.is_empty() {
            String::new()
        } else {
            format!("{} failed", sweep.failures.len())
        });
        row
    };
    let figures = Vec::from_iter((0..header.len()).filter(|&column| column != 1));
    let table = output::table(header.into_iter().chain([""]), &figures, sweeps.iter().map(row));
    writeln!(out, "{}\n\n{table}\n", comparison.title())?;

    let Some(failed) = sweeps.iter().find(|sweep| !sweep.is_ok()) else {
        let erred = sweeps.iter().any(|sweep| !sweep.failures.is_empty());
        let excuse = if erred { ", but for the errors that Monte Carlo is allowed" } else { "" };
        return writeln!(out, "ok: every run was verified{excuse}");
    };
    let first = &failed.failures[0];
    writeln!(out, "{}: {}\n  {}", first.verdict, first.violations.join("; "), first.replay)
}

const COSTS: [&str; 7] = ["messages", "min", "max", "bound", "time", "delays", "bound"];

/// The cells for the [`COSTS`], and for the means of the `special` figures.
fn costs(sweep: &Summary, special: &[Figure]) -> Vec<String> {
    let mean = |mean: f64| if mean < 1e12 { format!("{mean:.1}") } else { format!("{mean:.2e}") };
    let millis = sweep.virtual_ms.map(|time| format!("{} ms", mean(time.mean)));
    let ticks = sweep.ticks.map(|time| format!("{} ticks", mean(time.mean)));
    let costs = [
        Some(mean(sweep.messages.mean)),
        Some(sweep.messages.min.to_string()),
        Some(sweep.messages.max.to_string()),
        sweep.bound.map(|bound| bound.to_string()),
        millis.or(ticks),
        sweep.delays.map(|delays| mean(delays.mean)),
        sweep.delays_bound.map(|bound| bound.to_string()),
    ];
    let special = special.iter().map(|it| Some(format!("{:.2}", sweep.spread(it.name)?.mean)));
    costs.into_iter().chain(special).map(Option::unwrap_or_default).collect()
}

/// The cells for how many runs have `figure`, and for its spread.
fn distribution(sweep: &Summary, figure: Figure) -> Vec<String> {
    let spread = sweep.spread(figure.name);
    let runs = format!("in {}", counted(spread.map_or(0, |it| it.runs as usize), "run"));
    [runs]
        .into_iter()
        .chain(spread.map(|it| spread_cells(figure, it)).unwrap_or_default())
        .collect()
}

fn csv(sweeps: &[Summary]) -> anyhow::Result<Vec<u8>> {
    fn columns<T>(spread: Option<report::Spread<T>>) -> (Option<T>, Option<f64>, Option<T>) {
        spread.map_or((None, None, None), |of| (Some(of.min), Some(of.mean), Some(of.max)))
    }
    const HEADER: &str = "algorithm topology nodes seed runs failures \
        messages_min messages_mean messages_max messages_bound ms_min ms_mean ms_max \
        ticks_min ticks_mean ticks_max delays_min delays_mean delays_max delays_bound ids";
    const PARTS: [&str; 6] = ["min", "mean", "max", "p50", "p99", "deviation"];

    // Then what is varied, and each part of each figure that has no column yet.
    let (varied, cells) = experiment::varied(sweeps);
    let mut header: Vec<String> = HEADER.split(' ').map(str::to_owned).chain(varied).collect();
    let mut further = Vec::new();
    for figure in Figure::ALL {
        let stem = if figure.name == "virtual_ms" { "ms" } else { figure.name };
        for (part, column) in PARTS.iter().map(|part| format!("{stem}_{part}")).enumerate() {
            if !header.contains(&column) {
                header.push(column);
                further.push((figure.name, part));
            }
        }
    }
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(header)?;
    for s in sweeps {
        let about =
            (output::cell(s.algorithm), &s.topology, s.nodes, s.seed, s.runs, s.failures.len());
        let times = (columns(s.virtual_ms), columns(s.ticks), columns(s.delays), s.delays_bound);
        let part = |&(name, part): &(&str, usize)| {
            s.spread(name)
                .map(|of| [of.min, of.mean, of.max, of.p50, of.p99, of.deviation][part].to_string())
        };
        let further: Vec<_> = further.iter().map(part).collect();
        csv.serialize((
            about,
            columns(Some(s.messages)),
            s.bound,
            times,
            &s.ids,
            cells(s),
            further,
        ))?;
    }
    Ok(csv.into_inner()?)
}
