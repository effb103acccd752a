//! Where a topology comes from: a spec or a file.

use std::path::Path;

use hustings::protocol::Shape;
use hustings::{AnyAlgorithm, Format, ReadOptions, Topology};

use crate::output;

/// The family for each shape that an algorithm may need. The first that is needed is the default,
/// so a family stands before those whose algorithms it also serves.
const FAMILIES: [(Shape, &str); 9] = [
    (Shape::Ring, "ring"),
    (Shape::OrientedRing, "ring"),
    (Shape::Tree, "tree"),
    (Shape::Chordal, "chordal"),
    (Shape::Complete, "complete"),
    (Shape::Bipartite, "bipartite"),
    (Shape::Torus, "torus"),
    (Shape::Hypercube, "hypercube"),
    (Shape::OrientedHypercube, "hypercube"),
];

/// How to read a topology that is a file.
#[derive(clap::Args)]
#[command(next_help_heading = "Network files")]
pub(crate) struct FileOptions {
    /// gml, graphml, dot, json, csv or edgelist [default: by the extension]
    #[arg(long)]
    format: Option<Format>,

    /// The edge attribute or column that holds weights [default: weight, if every edge has it]
    #[arg(long, value_name = "NAME")]
    weight: Option<String>,

    /// Keep only the largest connected component
    #[arg(long)]
    largest_component: bool,
}

impl FileOptions {
    /// Builds or reads the topology that `source` names, and says on stderr what had to be changed.
    pub(crate) fn load(&self, source: &str) -> anyhow::Result<Topology> {
        if !is_file(source) {
            let topology = source.parse()?;
            if self.weight.is_some() {
                output::note(format_args!(
                    "note: {topology} has seeded weights, whatever `--weight`"
                ));
            }
            return Ok(topology);
        }
        let mut options = ReadOptions::default();
        if let Some(format) = self.format {
            options = options.format(format);
        }
        if let Some(weight) = &self.weight {
            options = options.weight(weight);
        }
        let mut topology = Topology::read(source, &options)?;
        if self.largest_component {
            topology = topology.largest_component();
        }
        if !topology.changes().is_empty() {
            output::note(output::plain(&format!(
                "note: {source}: {}",
                topology.changes().join("; ")
            )));
        }
        Ok(topology)
    }

    /// These options as they would be typed, each after a space.
    pub(crate) fn flags(&self) -> String {
        let quoted = |name: &String| shell_escape::unix::escape(name.into()).into_owned();
        let flags = [
            self.format.map(|format| format!(" --format {format}")),
            self.weight.as_ref().map(|name| format!(" --weight={}", quoted(name))),
            self.largest_component.then(|| " --largest-component".to_owned()),
        ];
        flags.into_iter().flatten().collect()
    }
}

fn is_file(source: &str) -> bool {
    match source.split_once(':') {
        Some((family, _)) if Topology::is_family(family) => false,
        _ => source.contains(['.', '/', '\\']) || Path::new(source).exists(),
    }
}

/// The family of built topologies that `algorithms` need, if they need any.
pub(crate) fn suitable_family(algorithms: &[AnyAlgorithm]) -> Option<&'static str> {
    let needed = |shape| algorithms.iter().any(|each| each.spec().shape == shape);
    FAMILIES.into_iter().find(|&(shape, _)| needed(shape)).map(|(_, family)| family)
}
