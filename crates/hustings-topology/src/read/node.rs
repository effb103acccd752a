//! Labels and coordinates among the attributes of a node.

use super::error::one_line;
use super::weight::number;
use crate::graph::Vertex;

/// Labels are only for showing, and a default label is copied to every node.
const MAX_LABEL_CHARS: usize = 200;

/// What the attributes of one node say about how to show it.
#[derive(Clone, Debug, Default)]
pub(super) struct Appearance {
    label: Option<String>,
    name: Option<String>,
    longitude: Option<f64>,
    latitude: Option<f64>,
    x: Option<f64>,
    y: Option<f64>,
}

impl Appearance {
    /// Takes note of an attribute, if it is a label or a coordinate.
    pub(super) fn offer(&mut self, name: &str, value: &str) {
        let is = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        if is(&["label"]) {
            self.label = label(value);
        } else if is(&["name"]) {
            self.name = label(value);
        } else if is(&["longitude", "lon", "lng", "long"]) {
            self.longitude = coordinate(value);
        } else if is(&["latitude", "lat"]) {
            self.latitude = coordinate(value);
        } else if is(&["x"]) {
            self.x = coordinate(value);
        } else if is(&["y"]) {
            self.y = coordinate(value);
        } else if is(&["pos"]) {
            let mut parts = value.trim_matches(['[', ']', '(', ')', '!']).split(',');
            self.x = parts.next().and_then(coordinate);
            self.y = parts.next().and_then(coordinate);
        }
    }

    /// Like [`offer`](Self::offer), for a drawing on a screen, where y grows downwards.
    pub(super) fn offer_drawn(&mut self, name: &str, value: &str) {
        match name {
            "x" => self.x = coordinate(value),
            "y" => self.y = coordinate(value).map(|y| -y),
            _ => {}
        }
    }

    /// Changes what is known of `vertex`, and leaves the rest.
    pub(super) fn apply(self, vertex: &mut Vertex) {
        if let Some(label) = self.label.or(self.name) {
            vertex.label = label;
        }
        let on_earth = self.longitude.zip(self.latitude);
        vertex.position = on_earth.or(self.x.zip(self.y)).or(vertex.position);
    }
}

pub(super) fn label(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| one_line(text, MAX_LABEL_CHARS))
}

fn coordinate(text: &str) -> Option<f64> {
    number(text.trim()).filter(|number| number.is_finite())
}
