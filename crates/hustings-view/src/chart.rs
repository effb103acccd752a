//! Measurements as SVG. Against the number of nodes both axes are logarithmic, so that a slope is
//! an exponent.

mod cumulative;
mod style;

use plotters::prelude::*;

pub use self::cumulative::Distribution;
use self::style::{Area, Drawn, INK, QUIET, RULE, colour, draw_bounds, draw_means, font};

const WIDTH: u32 = 1080;
const HEADING: u32 = 62;
const PLOTS: u32 = 400;
const KEY_HEIGHT: u32 = 22;

/// Plots side by side, with one legend.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The heading.
    pub title: String,
    /// The line below it.
    pub subtitle: String,
    /// The name of each series.
    pub series: Vec<String>,
    /// One with nothing above zero is left out.
    pub plots: Vec<Plot>,
}

/// One quantity.
#[derive(Clone, Debug)]
pub struct Plot {
    /// What is measured.
    pub title: String,
    /// A curve for each series.
    pub curves: Curves,
}

/// What a [`Plot`] shows of each series.
#[derive(Clone, Debug)]
pub enum Curves {
    /// Its samples, by rising n.
    BySize(Vec<Vec<Sample>>),
    /// The share of its runs that have at most each value.
    Cumulative(Vec<Distribution>),
}

/// How a quantity varied at one size.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The number of nodes.
    pub n: f64,
    /// The least.
    pub min: f64,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// The proven limit.
    pub bound: Option<f64>,
}

impl Chart {
    /// The chart as an SVG document. It has a white ground of its own, whatever page it is put on.
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        let legend = (self.series.len() as u32).div_ceil(self.keys_in_a_row()) * KEY_HEIGHT;
        let size = (WIDTH, HEADING + self.grid().0 as u32 * PLOTS + legend + 24);
        self.draw(SVGBackend::with_string(&mut svg, size).into_drawing_area())
            .expect("drawing into a string cannot fail");
        svg
    }

    fn shown(&self) -> impl Iterator<Item = &Plot> {
        self.plots.iter().filter(|plot| match &plot.curves {
            Curves::BySize(series) => BySize(series).samples().count() > 0,
            Curves::Cumulative(series) => series.iter().any(|it| !it.values.is_empty()),
        })
    }

    /// The rows and the columns of plots.
    fn grid(&self) -> (usize, usize) {
        let plots = self.shown().count().max(1);
        let rows = plots.div_ceil(3);
        (rows, plots.div_ceil(rows))
    }

    fn keys_in_a_row(&self) -> u32 {
        let longest = self.series.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        ((WIDTH - 24) / (50 + 7 * longest.min(200) as u32)).clamp(1, 5)
    }

    fn draw(&self, whole: Area<'_>) -> Drawn {
        whole.fill(&WHITE)?;
        whole.draw_text(&self.title, &font(23, &INK), (24, 18))?;
        whole.draw_text(&self.subtitle, &font(15, &QUIET), (24, 44))?;
        let (above, legend) = whole.split_vertically(HEADING + self.grid().0 as u32 * PLOTS);
        let areas = above.margin(HEADING, 0, 10, 10).split_evenly(self.grid());
        for (plot, area) in self.shown().zip(&areas) {
            area.draw_text(&plot.title, &font(17, &INK), (14, 16))?;
            match &plot.curves {
                Curves::BySize(series) => BySize(series).draw(area)?,
                Curves::Cumulative(series) => cumulative::draw(series, area)?,
            }
        }
        for (series, name) in self.series.iter().enumerate() {
            let (row, column) =
                (series as u32 / self.keys_in_a_row(), series as u32 % self.keys_in_a_row());
            let (x, y) = (
                (24 + column * (WIDTH - 24) / self.keys_in_a_row()) as i32,
                (16 + row * KEY_HEIGHT) as i32,
            );
            draw_means(&legend, series, &[(x, y), (x + 30, y)], &[(x + 15, y)])?;
            legend.draw_text(name, &font(16, &INK), (x + 38, y - 5))?;
        }
        whole.present()
    }
}

struct BySize<'a>(&'a [Vec<Sample>]);

impl BySize<'_> {
    fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.0.iter().flatten().filter(|sample| sample.mean > 0.0)
    }

    fn draw(&self, area: &Area<'_>) -> Drawn {
        let sizes = || self.samples().map(|sample| sample.n);
        let values = self.samples().flat_map(|s| [s.min, s.mean, s.max, s.bound.unwrap_or(s.max)]);
        let ((left, right), (low, high)) = (extent(sizes()), extent(values));
        let decades = (low.log10().floor() as i32, high.log10().floor() as i32 + 1);
        let floor = 10_f64.powi(decades.0);
        let every = (decades.1 - decades.0) as usize / 8 + 1;
        let powers = (decades.0..=decades.1).step_by(every).map(|power| 10_f64.powi(power));

        let mut axes = ChartBuilder::on(area)
            .margin(14)
            .margin_top(46)
            .x_label_area_size(38)
            .y_label_area_size(36)
            .build_cartesian_2d(
                (left / 1.15..right * 1.15).log_scale().with_key_points(spaced(sizes().collect())),
                (floor..10_f64.powi(decades.1)).log_scale().with_key_points(powers.collect()),
            )?;
        axes.configure_mesh()
            .disable_x_mesh()
            .bold_line_style(RULE)
            .axis_style(RULE)
            .label_style(font(14, &QUIET))
            .x_desc("nodes")
            .x_label_formatter(&|n| n.to_string())
            .y_label_formatter(&|&value| short(value))
            .draw()?;

        let (x0, y0) = area.get_base_pixel();
        let at = |n: f64, value: f64| {
            let (x, y) = axes.backend_coord(&(n, value.max(floor)));
            (x - x0, y - y0)
        };
        let shown = |series: usize| self.0[series].iter().filter(|sample| sample.mean > 0.0);
        for series in 0..self.0.len() {
            let bounds: Vec<_> = shown(series).filter_map(|s| Some(at(s.n, s.bound?))).collect();
            draw_bounds(area, series, &bounds)?;
        }
        for series in 0..self.0.len() {
            for sample in shown(series) {
                let ((x, low), (_, high)) = (at(sample.n, sample.min), at(sample.n, sample.max));
                let bar = [(-3, low), (3, low), (0, low), (0, high), (-3, high), (3, high)];
                area.draw(&PathElement::new(bar.map(|(dx, y)| (x + dx, y)), colour(series)))?;
            }
            let means: Vec<_> = shown(series).map(|sample| at(sample.n, sample.mean)).collect();
            draw_means(area, series, &means, &means)?;
        }
        Ok(())
    }
}

/// The least and the greatest of those that a logarithmic axis can show.
fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.filter(|&v| v > 0.0).fold((f64::MAX, 0.0), |(low, high), v| (v.min(low), v.max(high)))
}

/// Those of the sizes whose labels have room.
fn spaced(mut sizes: Vec<f64>) -> Vec<f64> {
    let (least, most) = extent(sizes.iter().copied());
    let ratio = (most / least).powf(1.0 / 8.0);
    sizes.sort_by(f64::total_cmp);
    sizes.dedup_by(|next, kept| *next <= *kept * ratio);
    sizes
}

/// A power of ten, as in `0.1`, `10k` or `1e12`.
fn short(value: f64) -> String {
    match value.log10().round() as i32 {
        power @ -2..=2 => 10_f64.powi(power).to_string(),
        power @ 3..=5 => format!("{}k", 10_f64.powi(power - 3)),
        power @ 6..=8 => format!("{}M", 10_f64.powi(power - 6)),
        power => format!("1e{power}"),
    }
}
