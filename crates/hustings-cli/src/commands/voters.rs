//! `hustings voters`

use std::io::{self, Write};
use std::process::ExitCode;

use hustings::service::{Error, Remote, Snapshot};
use serde::Serialize;

use crate::output::{self, Out, plain};
use crate::tls::TlsFiles;

const AFTER_HELP: &str = "\
A change takes about a lease, and the leader stays. Each new voter must be running with a data \
directory, as after `hustings node --join`. With TLS, a change needs a voter's certificate.

Try:
  hustings voters 127.0.0.1:7401
  hustings voters 127.0.0.1:7401 --set a,b,d";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Where any node of the cluster listens
    #[arg(value_name = "HOST:PORT")]
    address: String,

    #[command(flatten)]
    change: Change,

    /// With --recover: fencing tokens start above N
    #[arg(long, value_name = "N", requires = "recover", conflicts_with_all = ["set", "add", "remove"])]
    token_floor: Option<u64>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    tls: TlsFiles,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Change {
    /// Replace the voters with exactly these nodes
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    set: Option<Vec<String>>,

    /// Add these nodes to the voters
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    add: Option<Vec<String>>,

    /// Remove these nodes from the voters. They need not be running
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    remove: Option<Vec<String>>,

    /// Found the cluster anew with these voters, if a majority is lost or one of the first voters never started. The absent voters must be stopped for good
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    recover: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Voters<'a> {
    voters: Vec<&'a str>,
    next_voters: Option<Vec<&'a str>>,
    out_of_reach: Vec<&'a str>,
    warnings: Vec<&'a str>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let node = self.tls.remote(&self.address)?;
        runtime.block_on(self.change.make(&node, self.token_floor.unwrap_or_default()))?;
        let seen = runtime.block_on(node.status())?;
        output::present(&Voters::from(&seen), self.json, Voters::describe)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Change {
    async fn make(&self, node: &Remote, token_floor: u64) -> Result<(), Error> {
        match self {
            Self { set: Some(list), .. } => node.set_voters(names(list)).await,
            Self { add: Some(list), .. } => node.add_voters(names(list)).await,
            Self { remove: Some(list), .. } => node.remove_voters(names(list)).await,
            Self { recover: Some(list), .. } => node.recover_voters(names(list), token_floor).await,
            _ => Ok(()),
        }
    }
}

/// `a, b,` means `a` and `b`.
fn names(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
}

impl<'a> From<&'a Snapshot> for Voters<'a> {
    fn from(seen: &'a Snapshot) -> Self {
        let is_absent = |voter: &&str| seen.reachable().all(|name| name != *voter);
        Self {
            voters: seen.voters().collect(),
            next_voters: seen.next_voters().map(Iterator::collect),
            out_of_reach: seen.voters().filter(is_absent).collect(),
            warnings: seen.warnings().collect(),
        }
    }
}

impl Voters<'_> {
    fn describe(&self, out: &mut Out) -> io::Result<()> {
        let list = |names: &[&str]| plain(&names.join(", "));
        match &self.voters[..] {
            [] => writeln!(out, "voters        none that this node knows of; see its status")?,
            voters => writeln!(out, "voters        {}", list(voters))?,
        }
        if let Some(next) = &self.next_voters {
            writeln!(out, "changing to   {}", list(next))?;
        }
        if !self.out_of_reach.is_empty() {
            writeln!(out, "out of reach  {}", list(&self.out_of_reach))?;
        }
        self.warnings.iter().try_for_each(|it| writeln!(out, "warning       {}", plain(it)))
    }
}
