//! Where a topology comes from: a spec or a file.

use std::path::Path;

use anyhow::bail;
use hustings::protocol::Shape;
use hustings::{AnyAlgorithm, Format, ReadOptions, Topology};

use crate::output::{self, quoted};
use crate::system;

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

    /// The edge attribute or column that holds weights, or none [default: weight, or else value]
    #[arg(long, value_name = "NAME")]
    weight: Option<String>,

    /// The two columns of a table that hold an edge's ends, by name or by number from 1
    #[arg(long, value_name = "A,B", value_parser = ends)]
    ends: Option<(String, String)>,

    /// The table has no header: read its first row as an edge too
    #[arg(long)]
    no_header: bool,

    /// Keep only the largest connected component
    #[arg(long)]
    largest_component: bool,
}

impl FileOptions {
    /// Builds or reads the topology that `source` names, and says on stderr what had to be changed.
    pub(crate) fn load(&self, source: &str) -> anyhow::Result<Topology> {
        if !is_file(source, Path::new("")) {
            let topology: Topology = source.parse()?;
            self.refuse_any(&format!("{topology} is generated, with weights from the seed"))?;
            system::admit(&topology)?;
            return Ok(topology);
        }
        let mut topology = system::read_topology(source, &self.read_options())?;
        if self.largest_component {
            topology = topology.largest_component();
        }
        system::admit(&topology)?;
        if !topology.changes().is_empty() {
            output::note(output::plain(&format!(
                "note: {source}: {}",
                topology.changes().join("; ")
            )));
        }
        Ok(topology)
    }

    fn read_options(&self) -> ReadOptions {
        let mut options = self.format.into_iter().fold(ReadOptions::default(), ReadOptions::format);
        options = match &self.weight {
            Some(name) if name.trim().eq_ignore_ascii_case("none") => options.unweighted(),
            name => name.iter().fold(options, ReadOptions::weight),
        };
        options = self
            .ends
            .iter()
            .fold(options, |options, (source, target)| options.ends(source, target));
        if self.no_header { options.no_header() } else { options }
    }

    /// Refuses these options where there is no file, for this `reason`. A built network is
    /// connected, so `--largest-component` holds of it as it is.
    pub(crate) fn refuse_any(&self, reason: &str) -> anyhow::Result<()> {
        match self.reading_flags().next() {
            Some(flag) => {
                bail!("`{}` is for reading a file, but {reason}; leave it out", flag.trim())
            }
            None => Ok(()),
        }
    }

    /// These options as they would be typed, each after a space.
    pub(crate) fn flags(&self) -> String {
        let largest = self.largest_component.then(|| " --largest-component".to_owned());
        self.reading_flags().chain(largest).collect()
    }

    fn reading_flags(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.format.map(|format| format!(" --format {format}")),
            self.weight.as_deref().map(|name| format!(" --weight={}", quoted(name))),
            self.ends.as_ref().map(|(a, b)| format!(" --ends={}", quoted(&format!("{a},{b}")))),
            self.no_header.then(|| " --no-header".to_owned()),
        ];
        flags.into_iter().flatten()
    }
}

fn ends(text: &str) -> anyhow::Result<(String, String)> {
    match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [source, target] if !source.is_empty() && !target.is_empty() => {
            Ok((source.to_owned(), target.to_owned()))
        }
        _ => bail!("write two columns, by name or by number from 1, like u,v or 3,4"),
    }
}

/// Whether `source` names a file, if its path starts from `folder`.
pub(crate) fn is_file(source: &str, folder: &Path) -> bool {
    match source.split_once(':') {
        Some((family, _)) if Topology::is_family(family) => false,
        _ => source.contains(['.', '/', '\\']) || folder.join(source).exists(),
    }
}

/// The family of built topologies that `algorithms` need, if they need any.
pub(crate) fn suitable_family(algorithms: &[AnyAlgorithm]) -> Option<&'static str> {
    let needed = |shape| algorithms.iter().any(|each| each.spec().shape == shape);
    FAMILIES.into_iter().find(|&(shape, _)| needed(shape)).map(|(_, family)| family)
}
