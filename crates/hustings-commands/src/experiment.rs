//! What `sweep` and `compare` write of their runs: a row for each, and distributions.

use std::io::Write;

use anyhow::{bail, ensure};
use hustings::report::{self, Figure, Spread, Summary};
use hustings::{Refusal, Run};

use crate::content::Content;
use crate::failure::explained;
use crate::output::{self, cell};
use crate::output_file::Outputs;

/// So many runs of a sweep are enough to tell which figures it has.
const TRIAL_RUNS: u64 = 20;

pub(crate) fn figure(name: &str) -> Result<Figure, Refusal> {
    let names = Figure::ALL.iter().map(|figure| figure.name);
    Figure::ALL.iter().find(|figure| figure.name == name.trim()).copied().ok_or_else(|| {
        let fix = format!("choose from {}", Vec::from_iter(names).join(", "));
        Refusal::new(format!("there is no figure `{name}`"), fix)
    })
}

/// Refuses a `figure` that the first few seeds of none of these `runs` have, before the long work.
pub(crate) fn require_figure<'a>(
    figure: Figure,
    runs: impl Iterator<Item = &'a Run> + Clone,
) -> anyhow::Result<()> {
    let mut found = Vec::new();
    for seed in 0..TRIAL_RUNS {
        for run in runs.clone() {
            let report = run.rehearse(seed).map_err(|error| explained(error, "", None))?;
            found
                .extend(Figure::ALL.iter().filter(|it| it.of(&report).is_some()).map(|it| it.name));
            // Any endless run may lose its leader, however seldom.
            found.extend(report.leaderless_ms.map(|_| "failover_ms"));
            if found.contains(&figure.name) {
                return Ok(());
            }
        }
    }
    bail!(no_run_has(figure, |name| found.contains(&name)))
}

fn no_run_has(figure: Figure, is_found: impl Fn(&'static str) -> bool) -> String {
    let names: Vec<_> =
        Figure::ALL.iter().map(|it| it.name).filter(|name| is_found(name)).collect();
    format!("no run has the figure `{}`; choose from {}", figure.name, names.join(", "))
}

/// Writes a row for each run of the `sweeps`, and the distribution of a figure, where those are wanted.
pub(crate) fn write(
    title: &str,
    sweeps: &[Summary],
    cdf: Option<Figure>,
    outputs: &Outputs,
) -> anyhow::Result<()> {
    if let Some(mut file) = outputs.get(Content::Runs) {
        output::unless_closed(file.write_all(&rows(sweeps)?))?;
    }
    if let Some((figure, mut file)) = cdf.zip(outputs.get(Content::Chart)) {
        // This leaves the code that draws out of the site.
        ensure!(
            cfg!(not(target_family = "wasm")),
            "a browser draws no chart; use the command line"
        );
        let is_found = |name| sweeps.iter().any(|sweep| sweep.spread(name).is_some());
        ensure!(is_found(figure.name), no_run_has(figure, is_found));
        let chart = report::distribution_chart(title, figure, sweeps);
        output::unless_closed(file.write_all(chart.as_bytes()))?;
    }
    Ok(())
}

/// The columns for what is varied among the `sweeps`: their names, and each sweep's cells. A name
/// that is a figure's too, or that of another column, is told apart.
pub(crate) fn varied(sweeps: &[Summary]) -> (Vec<String>, impl Fn(&Summary) -> Vec<String>) {
    let mut names: Vec<String> =
        sweeps.iter().flat_map(|sweep| sweep.vary.keys()).cloned().collect();
    names.sort();
    names.dedup();
    let is_taken = |name: &str| name == "ids" || figure(name).is_ok();
    let header =
        names.iter().map(|name| if is_taken(name) { format!("vary_{name}") } else { name.clone() });
    let header = header.collect();
    (header, move |sweep| {
        names.iter().map(|name| cell(sweep.vary.get(name).map_or("", String::as_str))).collect()
    })
}

fn rows(sweeps: &[Summary]) -> anyhow::Result<Vec<u8>> {
    let (varied, cells) = varied(sweeps);
    let mut csv = csv::Writer::from_writer(Vec::new());
    let header = ["algorithm", "topology", "nodes", "ids"]
        .into_iter()
        .chain(varied.iter().map(String::as_str));
    csv.write_record(
        header.chain(["seed", "verdict"]).chain(Figure::ALL.iter().map(|figure| figure.name)),
    )?;
    for sweep in sweeps {
        let mut about = vec![
            cell(sweep.algorithm),
            cell(&sweep.topology),
            sweep.nodes.to_string(),
            cell(&sweep.ids),
        ];
        about.extend(cells(sweep));
        for row in &sweep.rows {
            let figures =
                row.figures.iter().map(|value| value.map(|it| it.to_string()).unwrap_or_default());
            let run = [row.seed.to_string(), row.verdict.to_string()];
            csv.write_record(about.iter().cloned().chain(run).chain(figures))?;
        }
    }
    Ok(csv.into_inner()?)
}

/// The columns of a spread in a table.
pub(crate) const SPREAD: [&str; 5] = ["min", "p50", "mean", "p99", "max"];

pub(crate) fn spread_cells(figure: Figure, spread: Spread<f64>) -> [String; 5] {
    let Spread { min, p50, mean, p99, max, .. } = spread;
    let is_whole =
        !figure.name.ends_with("_ms") && [min, p50, p99, max].iter().all(|it| it.fract() == 0.0);
    let shown = |value: f64, decimals: usize| match value.abs() {
        // Synchronous times outgrow the digits that a float gets right.
        1e12.. => format!("{value:.3e}"),
        _ => format!("{value:.decimals$}"),
    };
    let [min, p50, p99, max] =
        [min, p50, p99, max].map(|value| shown(value, usize::from(!is_whole)));
    [min, p50, shown(mean, if mean.abs() < 100.0 { 3 } else { 1 }), p99, max]
}
