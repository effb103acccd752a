//! `hustings topology`

use std::io::Write;
use std::process::ExitCode;

use serde::Serialize;

use crate::output::{self, counted};
use crate::source::FileOptions;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A network such as grid:4x3, or a file
    topology: String,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Print the graph for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,

    /// With --dot: show the random links and weights that a run with this seed has
    #[arg(long, default_value_t = 0, requires = "dot")]
    seed: u64,

    #[command(flatten)]
    file: FileOptions,
}

#[derive(Serialize)]
struct Description {
    nodes: usize,
    edges: usize,
    components: usize,
    largest_component: usize,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let topology = self.file.load(&self.topology)?;
        if self.dot {
            output::print(|out| write!(out, "{}", topology.dot(self.seed)))?;
            return Ok(ExitCode::SUCCESS);
        }
        let sizes = topology.component_sizes();
        let description = Description {
            nodes: topology.nodes(),
            edges: topology.edges(),
            components: sizes.len(),
            largest_component: sizes.first().copied().unwrap_or(0),
        };
        output::present(&description, self.json, |it, out| {
            write!(
                out,
                "{topology}: {}, {}, ",
                counted(it.nodes, "node"),
                counted(it.edges, "link")
            )?;
            match (it.components, counted(it.largest_component, "node")) {
                (1, _) => writeln!(out, "connected"),
                (parts, largest) => writeln!(out, "{parts} components, the largest of {largest}"),
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
