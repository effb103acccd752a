//! Export to Graphviz.

use std::fmt::{self, Display};

use crate::{Network, Topology};

impl Topology {
    /// The graph that `seed` gives, in the DOT language: nodes by index, with labels and weights.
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
        for link in self.0.links() {
            let [a, b] = link.ends.map(|end| end.node());
            writeln!(f, "  {a} -- {b} [weight={}];", link.weight)?;
        }
        writeln!(f, "}}")
    }
}

/// Graphviz reads both backslash escapes and HTML entities in a label.
fn escape(label: &str) -> String {
    let label = label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    label.replace('\n', "\\n").replace(char::is_control, " ")
}
