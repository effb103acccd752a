//! `hustings drain`

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hustings::service::{Error, Remote, Snapshot};
use serde::Serialize;

use crate::output::{self, plain};
use crate::tls::TlsFiles;

const AFTER_HELP: &str = "\
It returns when the node's command has ended. The node goes on voting, and a restart undoes the drain.
With TLS, you need a voter's certificate, or that of the node to be drained.

Try:
  hustings drain 127.0.0.1:7401 --to b
  hustings drain 127.0.0.1:7401 --undo";

/// How long to wait for the next leader, and how often to look.
const SUCCESSOR_TIMEOUT: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Where the node listens
    #[arg(value_name = "HOST:PORT")]
    address: String,

    /// The node that is to lead next, if this one leads
    #[arg(long, value_name = "NAME", conflicts_with = "undo")]
    to: Option<String>,

    /// Let the node lead and take keys again
    #[arg(long)]
    undo: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    tls: TlsFiles,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a str,
    is_drained: bool,
    leader: Option<&'a str>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let seen = runtime.block_on(self.order(&self.tls.remote(&self.address)?))?;
        let outcome =
            Outcome { name: seen.name(), is_drained: seen.is_drained(), leader: seen.leader() };
        output::present(&outcome, self.json, |outcome, out| {
            let state = if outcome.is_drained { "drained" } else { "no longer drained" };
            let leader = outcome.leader.map_or("no node".into(), plain);
            writeln!(out, "{} is {state}; {leader} leads", plain(outcome.name))
        })?;
        Ok(ExitCode::SUCCESS)
    }

    async fn order(&self, node: &Remote) -> Result<Snapshot, Error> {
        let led = node.status().await?.is_leader();
        match &self.to {
            _ if self.undo => node.undrain().await?,
            Some(successor) => node.drain_to(successor.trim()).await?,
            None => node.drain().await?,
        }
        // What follows is often a restart, which should not fall into the election.
        let give_up = Instant::now() + SUCCESSOR_TIMEOUT;
        loop {
            let seen = node.status().await?;
            let is_vacant = seen.is_leader() || seen.leader().is_none();
            if !(led && seen.is_drained() && is_vacant) || Instant::now() >= give_up {
                return Ok(seen);
            }
            tokio::time::sleep(GLANCE).await;
        }
    }
}
