//! `hustings list`

use std::io::{self, Write};
use std::process::ExitCode;

use hustings::{AnyAlgorithm, catalogue};
use serde::Serialize;

use crate::output::{self, Out};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    family: String,
    summary: &'static str,
    needs: Vec<String>,
    bound: &'static str,
    time: &'static str,
    example: &'static str,
    parameters: Vec<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    name: &'static str,
    default: String,
    help: &'static str,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let entries: Vec<Entry> = catalogue::all().iter().map(entry).collect();
        output::present(&entries, self.json, |entries, out| describe(entries, out))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn entry(algorithm: &AnyAlgorithm) -> Entry {
    let spec = algorithm.spec();
    let parameters = spec.parameters.into_iter();
    Entry {
        name: spec.name,
        family: spec.family.to_string(),
        summary: spec.summary,
        needs: algorithm.needs(),
        bound: spec.messages,
        time: spec.time,
        example: spec.example,
        parameters: parameters
            .map(|each| Parameter { name: each.name, default: each.value, help: each.help })
            .collect(),
    }
}

fn describe(entries: &[Entry], out: &mut Out) -> io::Result<()> {
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    for family in entries.chunk_by(|a, b| a.family == b.family) {
        writeln!(out, "{}", family[0].family.to_uppercase())?;
        for Entry { name, summary, needs, bound, parameters, .. } in family {
            writeln!(out, "  {name:width$}  {summary}")?;
            writeln!(out, "  {:width$}    needs {}; messages {bound}", "", needs.join(", "))?;
            for Parameter { name, default, help } in parameters {
                writeln!(out, "  {:width$}    --set {name}={default}: {help}", "")?;
            }
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", output::SYMBOLS)
}
