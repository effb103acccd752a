//! Sweeps as charts: against their sizes, or as the distribution of one figure.

use hustings_view::{Chart, Curves, Distribution, Plot, Sample};

use super::{Figure, Spread, Summary};
use crate::Ids;

/// An SVG chart of messages, time and any other costs against the number of nodes, with their
/// spread and their bounds. Sweeps that differ only in size make one series.
///
/// ```
/// use hustings::{Run, Topology, algorithms::ChangRoberts, report};
///
/// let sweep = |n| Run::new(ChangRoberts).topology(Topology::near("ring", n)?).sweep(20).execute();
/// let svg = report::chart("Chang-Roberts on rings", &[sweep(8)?, sweep(32)?]);
/// assert!(svg.starts_with("<svg"));
/// # Ok::<(), hustings::Error>(())
/// ```
pub fn chart(title: &str, sweeps: &[Summary]) -> String {
    let mut series: Vec<Vec<&Summary>> = Vec::new();
    for sweep in sweeps {
        let is_alike = |other: &Summary| {
            (other.algorithm, &other.ids, &other.vary) == (sweep.algorithm, &sweep.ids, &sweep.vary)
        };
        match series.iter_mut().find(|known| is_alike(known[0])) {
            Some(known) => known.push(sweep),
            None => series.push(vec![sweep]),
        }
    }
    series.iter_mut().for_each(|sweeps| sweeps.sort_by_key(|sweep| sweep.nodes));

    let name = |sweeps: &Vec<&Summary>| {
        let failed = if sweeps.iter().all(|sweep| sweep.is_ok()) { "" } else { " (failed)" };
        format!("{}{}{}{failed}", sweeps[0].algorithm, sweeps[0].variant(), layout(sweeps, &series))
    };
    let plot = |title: &str, sample: &dyn Fn(&Summary) -> Option<Sample>| {
        let samples = |sweeps: &Vec<&Summary>| sweeps.iter().copied().filter_map(sample).collect();
        Plot {
            title: title.to_owned(),
            curves: Curves::BySize(series.iter().map(samples).collect()),
        }
    };
    let mut plots = vec![
        plot("Messages", &|s| Some(sample(s, s.messages, s.bound, |count| count as f64))),
        plot("Virtual time, in ms", &|s| Some(sample(s, s.virtual_ms?, None, |millis| millis))),
        plot("Time, in message delays", &|s| {
            Some(sample(s, s.delays.or(s.ticks)?, s.delays_bound, |delays| delays as f64))
        }),
    ];
    plots.extend(Figure::ALL.iter().filter(|figure| figure.is_special()).map(|&figure| {
        plot(&heading(figure), &|s| Some(sample(s, s.spread(figure.name)?, None, |value| value)))
    }));
    let subtitle = "Solid: the mean, with bars from the least to the most. \
                    Dashed, with hollow marks: the proven bound.";
    let series = series.iter().map(name).collect();
    Chart { title: title.to_owned(), subtitle: subtitle.to_owned(), series, plots }.to_svg()
}

/// An SVG chart of the share of runs in which `figure` is at most each value, with a curve for each
/// of the `sweeps`. They must have [kept their rows](crate::Sweep::keep_rows).
pub fn distribution_chart(title: &str, figure: Figure, sweeps: &[Summary]) -> String {
    let column = Figure::ALL.iter().position(|other| other.name == figure.name).unwrap_or_default();
    let distribution = |sweep: &Summary| {
        let mut values: Vec<f64> =
            sweep.rows.iter().filter_map(|row| row.figures[column]).collect();
        values.sort_unstable_by(f64::total_cmp);
        Distribution { values, runs: sweep.rows.len() }
    };
    let name = |sweep: &Summary| {
        let mut name = format!("{}{}", sweep.algorithm, sweep.variant());
        if sweeps.iter().any(|other| other.ids != sweep.ids) {
            name += &format!(", {} ids", sweep.ids);
        }
        if sweeps.iter().any(|other| other.nodes != sweep.nodes) {
            name += &format!(", {} nodes", sweep.nodes);
        }
        name
    };
    let curves = Curves::Cumulative(sweeps.iter().map(distribution).collect());
    let subtitle = "The share of runs with at most each value. A curve ends below 100% if some runs have no value.";
    Chart {
        title: title.to_owned(),
        subtitle: subtitle.to_owned(),
        series: sweeps.iter().map(name).collect(),
        plots: vec![Plot { title: heading(figure), curves }],
    }
    .to_svg()
}

fn heading(Figure { title, .. }: Figure) -> String {
    match title.strip_prefix("ms ") {
        Some(rest) => format!("Milliseconds {rest}"),
        None => title[..1].to_uppercase() + &title[1..],
    }
}

/// Names the layout of the series `own`, where `all` have several, and says how it ranks among those
/// of its algorithm at the largest size.
fn layout(own: &[&Summary], all: &[Vec<&Summary>]) -> String {
    let largest = own[own.len() - 1];
    if all.iter().all(|other| other[0].ids == largest.ids) {
        return String::new();
    }
    let is_rival = |other: &&&Summary| {
        (other.algorithm, other.nodes, &other.vary)
            == (largest.algorithm, largest.nodes, &largest.vary)
    };
    let means: Vec<f64> =
        all.iter().flatten().filter(is_rival).map(|other| other.messages.mean).collect();
    let mean = largest.messages.mean;
    let rank =
        match (means.iter().any(|&other| other < mean), means.iter().any(|&other| other > mean)) {
            _ if largest.ids == Ids::Random.to_string() => " (average)",
            (false, true) => " (best here)",
            (true, false) => " (worst here)",
            _ => "",
        };
    format!(", {} ids{rank}", largest.ids)
}

fn sample<T>(sweep: &Summary, of: Spread<T>, bound: Option<u128>, float: fn(T) -> f64) -> Sample {
    let (n, bound) = (sweep.nodes as f64, bound.map(|bound| bound as f64));
    Sample { n, min: float(of.min), mean: of.mean, max: float(of.max), bound }
}
