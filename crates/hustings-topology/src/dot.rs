//! Export to Graphviz.

use std::fmt::{self, Display};

use crate::{Network, Topology};

impl Topology {
    /// The graph that `seed` gives, in the DOT language: nodes by index, with labels and weights.
    ///
    /// Weights are in `Weight`, since Graphviz takes `weight` for a hint on layout, and fails if
    /// that is large or negative.
    pub fn dot(&self, seed: u64) -> impl Display + use<> {
        let network = Network::builder(self).checked(false).build(seed);
        Dot(network.expect("only a check or a list of ids can refuse a network"))
    }
}

struct Dot(Network);

impl Display for Dot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let topology = self.0.topology();
        writeln!(f, "graph {{")?;
        for node in 0..self.0.nodes() {
            let label = topology.label(node).map(|label| format!("label=\"{}\"", escape(label)));
            let position = topology.position(node).map(|(x, y)| format!("pos=\"{x},{y}\""));
            let attributes: Vec<String> = label.into_iter().chain(position).collect();
            if attributes.is_empty() {
                writeln!(f, "  {node};")?;
            } else {
                writeln!(f, "  {node} [{}];", attributes.join(", "))?;
            }
        }
        let mut edge = |a, b, weight: Option<f64>| match weight {
            Some(weight) => writeln!(f, "  {a} -- {b} [Weight={weight}, label={weight}];"),
            None => writeln!(f, "  {a} -- {b};"),
        };
        match topology.file().map(|file| &file.graph) {
            // A gap stays a gap.
            Some(graph) => graph.edges.iter().enumerate().try_for_each(|(index, &(a, b))| {
                edge(a as usize, b as usize, graph.weights.as_ref().map(|all| all[index]))
            })?,
            None => self.0.links().try_for_each(|link| {
                edge(link.ends[0].node(), link.ends[1].node(), Some(link.weight))
            })?,
        }
        writeln!(f, "}}")
    }
}

/// Graphviz reads both backslash escapes and HTML entities in a label.
fn escape(label: &str) -> String {
    let label = label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    label.replace('\n', "\\n").replace(char::is_control, " ")
}
