//! `hustings keys`

use std::borrow::Cow;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use hustings::service::{HeldKey, Keys, Node};
use serde::Serialize;
use tokio::time::timeout;

use crate::client::ClientSettings;
use crate::output::{self, Out, plain};
use crate::store;

/// The answer may have to wait for this many leases, as after a failure of the arbiter.
const LEASES: u32 = 3;
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where any node of the cluster listens
    #[arg(value_name = "HOST:PORT", required_unless_present_any = store::FLAGS)]
    address: Option<String>,

    /// Show only the keys that begin with this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    client: ClientSettings,
}

#[derive(Serialize)]
struct Row<'a> {
    key: &'a str,
    holder: &'a str,
    token: u64,
    value: Cow<'a, str>,
    waiters: usize,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let keys = runtime.block_on(self.read())?;
        let rows: Vec<_> = keys.iter().map(Row::from).collect();
        output::present(&rows, self.json, |rows, out| describe(rows, out))?;
        Ok(ExitCode::SUCCESS)
    }

    async fn read(&self) -> anyhow::Result<Keys> {
        let node = self.client.builder(self.address.as_slice())?;
        let Some(address) = &self.address else {
            return self.read_store(node.start().await?).await;
        };
        // This fails at once where nothing listens, which a node would keep trying.
        let theirs = self.client.tls.remote(address)?.status().await?;
        let node = node.start().await?;
        let limit = (theirs.lease() * LEASES).max(SHORTEST_TIMEOUT);
        let watch = timeout(limit, node.watch_keys(&self.prefix)).await;
        let seen = node.snapshot();
        node.shutdown().await;
        let Ok(watch) = watch else {
            let errors = seen.link_errors().map(|(_, error)| error);
            let reasons = errors.chain(theirs.obstacles()).flat_map(|reason| ["; ", reason]);
            let reasons = plain(&String::from_iter(reasons));
            bail!("no majority of the voters answered in {limit:?}{reasons}");
        };
        Ok(watch?.current())
    }

    /// This gives up at the first fault, where a node would keep trying.
    async fn read_store(&self, node: Node) -> anyhow::Result<Keys> {
        tokio::select! {
            watch = node.watch_keys(&self.prefix) => Ok(watch?.current()),
            Ok(seen) = node.wait_for(|seen| seen.store_error().is_some()) => {
                let (store, error) = seen.store().zip(seen.store_error()).unwrap_or_default();
                bail!("cannot use {store}: {}", plain(error))
            }
        }
    }
}

impl<'a> From<HeldKey<'a>> for Row<'a> {
    fn from(held: HeldKey<'a>) -> Self {
        Self {
            key: held.key(),
            holder: held.holder(),
            token: held.token(),
            value: String::from_utf8_lossy(held.value()),
            waiters: held.waiters(),
        }
    }
}

fn describe(rows: &[Row], out: &mut Out) -> io::Result<()> {
    if rows.is_empty() {
        return writeln!(out, "no key is held");
    }
    let cells = rows.iter().map(|Row { key, holder, token, value, waiters }| {
        [plain(key), plain(holder), token.to_string(), waiters.to_string(), plain(value)]
    });
    writeln!(
        out,
        "{}",
        output::table(["key", "holder", "token", "waiters", "value"], &[2, 3], cells)
    )
}
