//! `hustings node`

mod advice;
mod campaign;
mod config_file;
mod events;
mod health;
mod http;
#[cfg_attr(not(unix), path = "job/unsupported.rs")]
pub(crate) mod job;
pub(crate) mod nesting;
mod role;
mod settings;
pub(crate) mod streams;
pub(crate) mod supervisor;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use hustings::service::Node;
use tokio::runtime::Builder;

use crate::output;
use events::Events;
use http::Http;
use job::Job;
use settings::Settings;
use streams::Streams;
use supervisor::Supervisor;

/// For how long the last events wait for a reader that has stopped reading.
const LAST_WORDS: Duration = Duration::from_secs(5);

const AFTER_HELP: &str = "\
A flag overrides its environment variable, which overrides the --config file. \
Lists are not merged: each comes whole from one of the three.

Try, in two terminals:
  hustings node --id a --voters a,b --data-dir state/a --listen 127.0.0.1:7401 -- sleep 600
  hustings node --id b --voters a,b --data-dir state/b --peer a=127.0.0.1:7401 -- sleep 600

Exit status: 0 after SIGTERM, INT or QUIT, COMMAND's own if it ends by itself, 2 if it cannot start.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// A TOML file of settings
    #[arg(long, env = "HUSTINGS_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let settings = match &self.config {
            Some(path) => self.settings.or(config_file::read(path)?),
            None => self.settings,
        };
        let (builder, role) = (settings.builder()?, settings.role()?);
        let json = settings.json.unwrap_or_default();
        job::raise_limit();

        // The node logs, and so can block on stderr. That must not keep the command alive past its
        // deadline, so the supervisor has a thread and timers of its own.
        let serving = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let supervising = Builder::new_current_thread().enable_all().build()?;
        let outcome = supervising.block_on(async {
            let streams = if json { Streams::Stderr } else { Streams::Output };
            let command = settings.command.as_deref();
            let job =
                command.map(|command| Job::new(command, streams, &settings.tls)).transpose()?;
            let supervisor =
                Supervisor::new(job, settings.grace())?.health_check(settings.health_check()?);
            let http = settings.http.as_deref().map(Http::bind).transpose()?;
            let node = serving.spawn(builder.start()).await??;
            introduce(&node);
            if let Some(http) = http {
                let at =
                    http.serve(node.clone(), serving.handle().clone(), supervisor.serving())?;
                output::note(format_args!("{}: serving HTTP at {at}", node.name()));
            }
            let outcome = campaign::run(&node, supervisor, Events::new(&node, json), role).await;
            node.shutdown().await;
            outcome
        });
        // A look-up of a peer's name cannot be cancelled, and is not worth waiting for.
        serving.shutdown_background();
        supervising.shutdown_timeout(LAST_WORDS);
        outcome
    }
}

fn introduce(node: &Node) {
    let (name, seen) = (node.name(), node.snapshot());
    if let Some(address) = node.local_addr() {
        output::note(format_args!("{name}: listening at {address}"));
    }
    if seen.is_rejoining() {
        let needs =
            "votes once at least half of the voters, with their state intact, have answered";
        output::note(format_args!("{name}: rejoining; it {needs}"));
    }
    // That is allowed, but more often a slip in one of the names.
    let voters: Vec<_> = seen.voters().collect();
    if !voters.is_empty() && !voters.contains(&name) {
        output::note(format_args!("{name}: not among the voters, which are {}", voters.join(", ")));
    }
}
