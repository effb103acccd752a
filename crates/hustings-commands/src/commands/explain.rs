//! `hustings explain`

use std::io::Write;
use std::process::ExitCode;

use hustings::grading::Problem;
use hustings::{AnyAlgorithm, catalogue};

use crate::options::AlgorithmParser;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An algorithm that `list` shows
    #[arg(value_parser = AlgorithmParser, hide_possible_values = true)]
    algorithm: AnyAlgorithm,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let spec = self.algorithm.spec();
        let (name, text) = (spec.name, catalogue::explain(spec.name)?);
        let problem = Problem::of(self.algorithm)?;
        output::print(|out| {
            writeln!(out, "{name}\n\n{text}\n")?;
            for each in &spec.parameters {
                writeln!(out, "--set {}={}: {}", each.name, each.value, each.help)?;
            }
            writeln!(
                out,
                "{}To pass `hustings grade {name}`, a program reports:",
                if spec.parameters.is_empty() { "" } else { "\n" }
            )?;
            problem.reports().iter().try_for_each(|report| writeln!(out, "  {report}"))?;
            problem.conditions().iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
            writeln!(out, "\n{}", output::SYMBOLS)?;
            writeln!(out, "Watch it: hustings run {name} --html replay.html")
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
