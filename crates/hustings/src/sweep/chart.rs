//! Sweeps at several sizes, as a chart.

use hustings_view::{Chart, Plot, Sample};

use super::{Spread, Summary};
use crate::Ids;

/// An SVG chart of messages and time against the number of nodes, with their spread and their
/// bounds. The sweeps of each algorithm on each layout of ids make one series.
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
        match series
            .iter_mut()
            .find(|known| (known[0].algorithm, &known[0].ids) == (sweep.algorithm, &sweep.ids))
        {
            Some(known) => known.push(sweep),
            None => series.push(vec![sweep]),
        }
    }
    series.iter_mut().for_each(|sweeps| sweeps.sort_by_key(|sweep| sweep.nodes));

    let name = |sweeps: &Vec<&Summary>| {
        let failed = if sweeps.iter().all(|sweep| sweep.is_ok()) { "" } else { " (failed)" };
        format!("{}{}{failed}", sweeps[0].algorithm, layout(sweeps, &series))
    };
    let plot = |title, sample: fn(&Summary) -> Option<Sample>| {
        let samples = |sweeps: &Vec<&Summary>| sweeps.iter().copied().filter_map(sample).collect();
        Plot { title, series: series.iter().map(samples).collect() }
    };
    let plots = vec![
        plot("Messages", |s| Some(sample(s, s.messages, s.bound, |count| count as f64))),
        plot("Virtual time, in ms", |s| Some(sample(s, s.virtual_ms?, None, |millis| millis))),
        plot("Time, in message delays", |s| {
            Some(sample(s, s.delays.or(s.ticks)?, s.delays_bound, |delays| delays as f64))
        }),
    ];
    let subtitle = "Solid: the mean, with bars from the least to the most. \
                    Dashed, with hollow marks: the proven bound.";
    let series = series.iter().map(name).collect();
    Chart { title: title.to_owned(), subtitle: subtitle.to_owned(), series, plots }.to_svg()
}

/// Names the layout of the series `own`, where `all` have several, and says how it ranks among those
/// of its algorithm at the largest size.
fn layout(own: &[&Summary], all: &[Vec<&Summary>]) -> String {
    let largest = own[own.len() - 1];
    if all.iter().all(|other| other[0].ids == largest.ids) {
        return String::new();
    }
    let is_rival =
        |other: &&&Summary| (other.algorithm, other.nodes) == (largest.algorithm, largest.nodes);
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
