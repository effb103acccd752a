//! `hustings status`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use hustings::service::Snapshot;
use serde::Serialize;

use crate::output::{self, Out, plain};
use crate::tls::TlsFiles;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the node listens
    #[arg(value_name = "HOST:PORT")]
    address: String,

    /// Exit with 1 unless this condition holds
    #[arg(long, value_name = "WHAT")]
    check: Option<Check>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    tls: TlsFiles,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Check {
    /// A majority of the voters is in the node's reach
    Quorum,
    /// The node knows of a leader, which may be itself
    Leader,
    /// The node is ready to serve, leader or not: it has a quorum, can vote if it is a voter, and is not drained
    Ready,
}

#[derive(Serialize)]
pub(crate) struct Status<'a> {
    name: &'a str,
    leader: Option<&'a str>,
    token: Option<u64>,
    is_leader: bool,
    obstacles: Vec<&'a str>,
    warnings: Vec<&'a str>,
    lease_ms: f64,
    /// As text, since JSON's numbers cannot hold 64 bits.
    cluster_id: Option<String>,
    voters: Vec<&'a str>,
    next_voters: Option<Vec<&'a str>>,
    has_quorum: bool,
    reachable: Vec<&'a str>,
    neighbours: Vec<&'a str>,
    clients: usize,
    suspects: Vec<&'a str>,
    absent_sharers: Vec<&'a str>,
    name_clashes: Vec<&'a str>,
    link_errors: BTreeMap<&'a str, &'a str>,
    is_rejoining: bool,
    is_drained: bool,
    is_ready: bool,
    storage_error: Option<&'a str>,
    store: Option<&'a str>,
    store_error: Option<&'a str>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let seen = runtime.block_on(self.tls.remote(&self.address)?.status())?;
        output::present(&Status::from(&seen), self.json, Status::describe)?;
        let failure = self.check.and_then(|check| match check {
            Check::Quorum => (!seen.has_quorum()).then(|| NO_QUORUM.into()),
            Check::Leader => seen.leader().is_none().then(|| "there is no leader".into()),
            Check::Ready => unreadiness(&seen),
        });
        let Some(reason) = failure else { return Ok(ExitCode::SUCCESS) };
        output::note(format_args!("check failed: {}", plain(&reason)));
        Ok(ExitCode::FAILURE)
    }
}

const NO_QUORUM: &str = "a majority of the voters is out of reach";

/// Why the node is not ready, if it is not.
pub(crate) fn unreadiness(seen: &Snapshot) -> Option<String> {
    let reason = match seen.storage_error().or(seen.store_error()) {
        _ if seen.is_ready() => return None,
        Some(error) => error,
        None if seen.is_stopped() => "the node has stopped",
        None if seen.is_drained() => "the node is drained",
        None if seen.is_rejoining() => "the other voters have yet to admit this one",
        None if seen.cluster_id().is_none() => "this node is in no cluster yet; see its status",
        None => NO_QUORUM,
    };
    Some(reason.into())
}

impl<'a> From<&'a Snapshot> for Status<'a> {
    fn from(seen: &'a Snapshot) -> Self {
        Self {
            name: seen.name(),
            leader: seen.leader(),
            token: seen.token(),
            is_leader: seen.is_leader(),
            lease_ms: seen.lease().as_micros() as f64 / 1e3,
            obstacles: seen.obstacles().collect(),
            warnings: seen.warnings().collect(),
            clients: seen.clients(),
            cluster_id: seen.cluster_id().map(|id| format!("{id:016x}")),
            voters: seen.voters().collect(),
            next_voters: seen.next_voters().map(Iterator::collect),
            has_quorum: seen.has_quorum(),
            reachable: seen.reachable().collect(),
            neighbours: seen.neighbours().collect(),
            suspects: seen.suspects().collect(),
            absent_sharers: seen.absent_sharers().collect(),
            name_clashes: seen.name_clashes().collect(),
            link_errors: seen.link_errors().collect(),
            is_rejoining: seen.is_rejoining(),
            is_drained: seen.is_drained(),
            is_ready: seen.is_ready(),
            storage_error: seen.storage_error(),
            store: seen.store(),
            store_error: seen.store_error(),
        }
    }
}

impl Status<'_> {
    fn describe(&self, out: &mut Out) -> io::Result<()> {
        let mut row = |label: &str, text: &str| match text {
            "" => Ok(()),
            text => writeln!(out, "{label:<15} {}", plain(text)),
        };
        let leader = match self.leader.zip(self.token) {
            Some((leader, token)) => format!("{leader}, with token {token}"),
            None => "none".into(),
        };
        row("node", self.name)?;
        row("leader", &leader)?;
        for obstacle in &self.obstacles {
            row("  because", obstacle)?;
        }
        row("lease", &format!("{} ms", self.lease_ms))?;
        row("cluster id", self.cluster_id.as_deref().unwrap_or_default())?;
        row("voters", &self.voters.join(", "))?;
        row("changing to", &self.next_voters.as_deref().unwrap_or_default().join(", "))?;
        row("reachable", &self.reachable.join(", "))?;
        row("neighbours", &self.neighbours.join(", "))?;
        if self.clients > 0 {
            row("clients", &self.clients.to_string())?;
        }
        row("not answering", &self.suspects.join(", "))?;
        row("absent sharers", &self.absent_sharers.join(", "))?;
        row("name clashes", &self.name_clashes.join(", "))?;
        for (peer, error) in &self.link_errors {
            // An address to join by stands in for a name, and begins its error too.
            let is_named = !error.starts_with(&format!("{peer}: "));
            row(
                "no link",
                &if is_named { format!("{peer} at {error}") } else { error.to_string() },
            )?;
        }
        row(
            "rejoining",
            if self.is_rejoining {
                "does not vote until the other voters have admitted it"
            } else {
                ""
            },
        )?;
        for warning in &self.warnings {
            row("warning", warning)?;
        }
        row("drained", if self.is_drained { "takes nothing until `drain --undo`" } else { "" })?;
        row("store", self.store.unwrap_or_default())?;
        row("cannot use it", self.store_error.unwrap_or_default())?;
        row("cannot store", self.storage_error.unwrap_or_default())
    }
}
