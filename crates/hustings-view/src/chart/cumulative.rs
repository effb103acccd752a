//! Cumulative distributions.

use plotters::prelude::*;

use super::style::{Area, Drawn, QUIET, RULE, draw_means, font};

/// Values that lie further apart than this factor get a logarithmic axis.
const WIDEST_LINEAR: f64 = 30.0;

/// The values of one series.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// In rising order.
    pub values: Vec<f64>,
    /// How many runs there were, with a value or without.
    pub runs: usize,
}

pub(super) fn draw(series: &[Distribution], area: &Area<'_>) -> Drawn {
    let values = series.iter().flat_map(|it| &it.values);
    let (least, most) =
        values.fold((f64::MAX, f64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
    let is_logarithmic = least > 0.0 && most > WIDEST_LINEAR * least;
    let place = |value: f64| if is_logarithmic { value.log10() } else { value };
    let margin = ((place(most) - place(least)) / 40.0).max(if least == most { 1.0 } else { 0.0 });
    let (left, right) = (place(least) - margin, place(most) + margin);
    let ticks: Vec<f64> = match is_logarithmic {
        true => {
            let steps: &[f64] = if right - left > 4.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let powers =
                (left.floor() as i32..=right as i32).step_by((right - left) as usize / 10 + 1);
            let ticks =
                powers.flat_map(|power| steps.iter().map(move |it| f64::from(power) + it.log10()));
            ticks.filter(|tick| (left..=right).contains(tick)).collect()
        }
        false => plotters::coord::types::RangedCoordf64::from(left..right).key_points(10),
    };

    let mut axes = ChartBuilder::on(area)
        .margin(14)
        .margin_top(46)
        .x_label_area_size(24)
        .y_label_area_size(44)
        .build_cartesian_2d(left..right, 0.0..100.0)?;
    let style = font(14, &QUIET);
    axes.configure_mesh()
        .disable_x_mesh()
        .x_labels(0)
        .y_labels(5)
        .max_light_lines(0)
        .bold_line_style(RULE)
        .axis_style(RULE)
        .label_style(style.clone())
        .y_label_formatter(&|share| format!("{share:.0}%"))
        .draw()?;

    let (x0, y0) = area.get_base_pixel();
    let at = |place: f64, share: f64| {
        let (x, y) = axes.backend_coord(&(place, share));
        (x - x0, y - y0)
    };
    for tick in ticks {
        area.draw(&PathElement::new([at(tick, 0.0), at(tick, 100.0)], RULE))?;
        let (label, (x, y)) =
            (label(if is_logarithmic { 10_f64.powf(tick) } else { tick }), at(tick, 0.0));
        area.draw_text(&label, &style, (x - 3 * label.len() as i32, y + 10))?;
    }
    for (index, Distribution { values, runs }) in series.iter().enumerate() {
        let after =
            |count: usize, value: f64| at(place(value), 100.0 * count as f64 / *runs as f64);
        let steps = values
            .iter()
            .enumerate()
            .flat_map(|(before, &it)| [after(before, it), after(before + 1, it)]);
        let mut line: Vec<_> = steps.collect();
        line.dedup();
        let quartiles = (1..4).map(|quarter| quarter * values.len() / 4);
        let marks: Vec<_> =
            quartiles.filter_map(|rank| Some(after(rank + 1, *values.get(rank)?))).collect();
        draw_means(area, index, &line, &marks)?;
    }
    Ok(())
}

/// A round number, without what a float's error has added.
fn label(value: f64) -> String {
    let value: f64 = format!("{value:.8e}").parse().unwrap_or(value);
    if value.abs() < 1e7 { (value + 0.0).to_string() } else { format!("{value:e}") }
}
