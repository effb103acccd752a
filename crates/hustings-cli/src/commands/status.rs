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

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    tls: TlsFiles,
}

#[derive(Serialize)]
struct Status<'a> {
    name: &'a str,
    leader: Option<&'a str>,
    token: Option<u64>,
    is_leader: bool,
    obstacles: Vec<&'a str>,
    lease_ms: f64,
    /// As text, since JSON's numbers cannot hold 64 bits.
    cluster_id: Option<String>,
    voters: Vec<&'a str>,
    next_voters: Option<Vec<&'a str>>,
    has_quorum: bool,
    reachable: Vec<&'a str>,
    neighbours: Vec<&'a str>,
    suspects: Vec<&'a str>,
    absent_sharers: Vec<&'a str>,
    name_clashes: Vec<&'a str>,
    link_errors: BTreeMap<&'a str, &'a str>,
    is_rejoining: bool,
    storage_error: Option<&'a str>,
    etcd_error: Option<&'a str>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let seen = runtime.block_on(self.tls.remote(&self.address)?.status())?;
        output::present(&Status::from(&seen), self.json, Status::describe)?;
        Ok(ExitCode::SUCCESS)
    }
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
            storage_error: seen.storage_error(),
            etcd_error: seen.etcd_error(),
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
            if self.is_rejoining { "does not vote until the others have taken it in" } else { "" },
        )?;
        row("cannot use etcd", self.etcd_error.unwrap_or_default())?;
        row("cannot store", self.storage_error.unwrap_or_default())
    }
}
