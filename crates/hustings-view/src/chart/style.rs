//! The colours, marks and type that all plots share.

use std::f64::consts::TAU;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
pub(super) type Pixel = (i32, i32);

pub(super) const INK: RGBColor = RGBColor(29, 33, 38);
pub(super) const QUIET: RGBColor = RGBColor(95, 102, 112);
pub(super) const RULE: RGBColor = RGBColor(229, 229, 225);
const COLOURS: [RGBColor; 7] = [
    RGBColor(20, 97, 184),
    RGBColor(200, 80, 10),
    RGBColor(11, 130, 98),
    RGBColor(169, 63, 148),
    RGBColor(160, 132, 0),
    RGBColor(50, 54, 60),
    RGBColor(60, 160, 200),
];

/// The marks: how many corners, where the first lies as a share of the circle, and the radii of
/// even and odd ones.
const MARKS: [(u32, f64, [f64; 2]); 8] = [
    (8, 0.0625, [4.6, 4.6]),
    (4, 0.125, [5.6, 5.6]),
    (3, 0.0, [6.0, 6.0]),
    (4, 0.0, [6.0, 6.0]),
    (3, 0.5, [6.0, 6.0]),
    (10, 0.0, [7.0, 3.0]),
    (8, 0.125, [7.0, 2.0]),
    (6, 0.25, [7.0, 3.0]),
];

pub(super) fn draw_means(area: &Area<'_>, series: usize, line: &[Pixel], marks: &[Pixel]) -> Drawn {
    area.draw(&PathElement::new(line, colour(series).stroke_width(2)))?;
    marks.iter().try_for_each(|&at| area.draw(&Polygon::new(mark(series, at), colour(series))))
}

pub(super) fn draw_bounds(area: &Area<'_>, series: usize, line: &[Pixel]) -> Drawn {
    area.draw(&DashedPathElement::new(line.to_vec(), 5, 4, colour(series).mix(0.75)))?;
    line.iter().try_for_each(|&at| {
        area.draw(&Polygon::new(mark(series, at), WHITE))?;
        area.draw(&PathElement::new(mark(series, at), colour(series)))
    })
}

pub(super) fn colour(series: usize) -> RGBColor {
    COLOURS[series % COLOURS.len()]
}

/// A closed outline.
fn mark(series: usize, (x, y): Pixel) -> Vec<Pixel> {
    let (corners, first, radii) = MARKS[series % MARKS.len()];
    let corner = |index: u32| {
        let (sin, cos) = (TAU * (first + f64::from(index) / f64::from(corners))).sin_cos();
        let radius = radii[index as usize % 2];
        (x + (radius * sin).round() as i32, y - (radius * cos).round() as i32)
    };
    (0..=corners).map(corner).collect()
}

pub(super) fn font(size: u32, colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(colour)
}
