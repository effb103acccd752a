//! The lab's subcommands: their arguments, and how they present what the `hustings` crate finds.
//!
//! The `hustings` command and the site both run these. All that differs between a terminal and a
//! browser is in `system`. This crate is a part of those two, and may change in any release.

mod assignment;
mod commands;
mod content;
mod experiment;
mod failure;
mod faults;
mod options;
pub mod output;
mod output_file;
pub mod site;
mod source;
mod subject;
mod system;

use std::process::ExitCode;

use clap::Subcommand;

/// One of the lab's subcommands, with its arguments.
#[derive(Subcommand)]
#[allow(
    missing_debug_implementations,
    private_interfaces,
    reason = "it is only parsed and executed"
)]
pub enum Command {
    /// List the algorithms, with what each needs and costs
    List(commands::list::Args),
    /// Show an algorithm's assumptions, rules and cost
    Explain(commands::explain::Args),
    /// Run an algorithm once, and verify the result
    Run(commands::run::Args),
    /// Run an algorithm on many seeds, using all cores
    Sweep(commands::sweep::Args),
    /// Measure algorithms on networks of rising size, beside their bounds
    Compare(commands::compare::Args),
    /// Try every order of steps on a small network
    Check(commands::check::Args),
    /// Search ids, starts and delays for the costliest run
    Worst(commands::worst::Args),
    /// Give marks to a program in any language, or to a whole class
    Grade(commands::grade::Args),
    /// Describe a topology, or export it
    Topology(commands::topology::Args),
}

impl Command {
    /// Does the work, and prints the result.
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::List(args) => args.execute(),
            Self::Explain(args) => args.execute(),
            Self::Run(args) => args.execute(),
            Self::Sweep(args) => args.execute(),
            Self::Compare(args) => args.execute(),
            Self::Check(args) => args.execute(),
            Self::Worst(args) => args.execute(),
            Self::Grade(args) => args.execute(),
            Self::Topology(args) => args.execute(),
        }
    }
}
