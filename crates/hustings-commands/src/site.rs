//! The subcommands that the site has. Leaving out the others makes it smaller.

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{check, explain, grade, list, run, steer, sweep, topology};
use crate::options::parse_words;

#[derive(Parser)]
#[command(name = "hustings", no_binary_name = true)]
enum Command {
    Run(run::Args),
    Sweep(sweep::Args),
    Check(check::Args),
    Steer(steer::Args),
    Grade(grade::Args),
    Topology(topology::Args),
}

/// Executes the command whose `words` follow `hustings`.
pub fn execute(words: Vec<String>) -> anyhow::Result<ExitCode> {
    match parse_words(words)? {
        Command::Run(args) => args.execute(),
        Command::Sweep(args) => args.execute(),
        Command::Check(args) => args.execute(),
        Command::Steer(args) => args.execute(),
        Command::Grade(args) => args.execute(),
        Command::Topology(args) => args.execute(),
    }
}

#[derive(Parser)]
#[command(name = "hustings", no_binary_name = true)]
enum Question {
    List(list::Args),
    Explain(explain::Args),
}

/// Executes `list` or `explain`. Only the site's build asks these, since the second brings in the
/// source of every algorithm.
pub fn describe(words: Vec<String>) -> anyhow::Result<ExitCode> {
    match parse_words(words)? {
        Question::List(args) => args.execute(),
        Question::Explain(args) => args.execute(),
    }
}
