//! The `hustings` command: arguments and presentation. The work is done by the `hustings` crate.
//!
//! The subcommands of the lab, which the site shares, are in `hustings-commands`.

mod client;
mod commands;
mod store;
mod tls;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use hustings_commands::output;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

const AFTER_HELP: &str = "\
Try:
  hustings list
  hustings run ghs --topology grid:8x8
  hustings sweep chang-roberts --topology ring:64 --runs 1000
  hustings check ghs --topology complete:3

Exit status: 0 verified, 1 failed verification, 2 bad usage or input, 3 a check ran out of budget.";

/// Leader election and coordination: run, verify and embed distributed algorithms
#[derive(Parser)]
#[command(name = "hustings", version, after_help = AFTER_HELP, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Log to stderr. Give it twice to log every event of every node, or set RUST_LOG to choose
    #[arg(short, long, action = ArgAction::Count, global = true, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Lab(Box<hustings_commands::Command>),
    /// Write a starter for a protocol of your own, in Python or JavaScript
    New(commands::new::Args),
    /// Join a cluster, and run a command only while this node leads
    Node(Box<commands::node::Args>),
    /// Run a command while holding a key of a cluster, as `flock` does on one machine
    Lock(Box<commands::lock::Args>),
    /// Show who holds which keys
    Keys(commands::keys::Args),
    /// Show what a running node sees
    Status(commands::status::Args),
    /// Show or change the voters of a running cluster
    Voters(commands::voters::Args),
    /// Have a running node give up its leadership and keys, as before a restart
    Drain(commands::drain::Args),
    /// Print the script that makes the tables for --postgres
    Tables,
    /// Print a tab-completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    execute().unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn execute() -> anyhow::Result<ExitCode> {
    #[cfg(unix)]
    if let Some(helper) = commands::node::job::Helper::of_this_process() {
        start_logging(0);
        return helper.execute();
    }
    let cli = Cli::parse();
    start_logging(cli.verbose);
    match cli.command {
        Command::Lab(command) => command.execute(),
        Command::New(args) => args.execute(),
        Command::Node(args) => args.execute(),
        Command::Lock(args) => args.execute(),
        Command::Keys(args) => args.execute(),
        Command::Status(args) => args.execute(),
        Command::Voters(args) => args.execute(),
        Command::Drain(args) => args.execute(),
        Command::Tables => store::print_tables(),
        Command::Completions { shell } => completions(shell),
    }
}

fn start_logging(verbose: u8) {
    let level = [LevelFilter::WARN, LevelFilter::INFO, LevelFilter::DEBUG][verbose.min(2) as usize];
    let filter = EnvFilter::builder().with_default_directive(level.into()).from_env_lossy();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .log_internal_errors(false)
        .init();
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hustings", &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
