//! The `worker` binary. It takes the flags that a [`Site`](crate::Site) gives.

use std::time::Duration;

use clap::Parser;
use hustings_service::{Error, Node};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use crate::Witness;

/// Nearly all of a leader's time passes between checking its lease and writing, so that is where a
/// pause falls.
const WORK: Duration = Duration::from_millis(10);

#[derive(Parser)]
struct Flags {
    #[arg(long)]
    id: String,
    #[arg(long)]
    listen: String,
    #[arg(long)]
    data_dir: String,
    #[arg(long)]
    peer: Vec<String>,
    /// A letter for each.
    #[arg(long)]
    voters: String,
    /// Each is named by the letters of its sharers.
    #[arg(long, value_delimiter = ' ')]
    resources: Vec<String>,
    #[arg(long)]
    lease_ms: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Leads and locks until SIGTERM, and then stops cleanly.
pub async fn serve() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, mut terminate) = (Flags::parse(), signal(SignalKind::terminate())?);
    let mut node = Node::builder(&flags.id)
        .listen(&flags.listen)
        .data_dir(&flags.data_dir)
        .voters(flags.voters.chars())
        .lease(Duration::from_millis(flags.lease_ms));
    for (name, address) in flags.peer.iter().filter_map(|peer| peer.split_once('=')) {
        node = node.peer(name, address);
    }
    for resource in &flags.resources {
        node = node.resource(resource, resource.chars());
    }
    let (node, witness) = (node.start().await?, Witness::open("witness".as_ref()));
    eprintln!("listening at {}", node.local_addr().ok_or("no address")?);

    let stop = async {
        terminate.recv().await;
        node.shutdown().await;
    };
    let ended = tokio::join!(lead(&node, &witness), lock(&node, &witness, &flags), stop);
    assert_eq!(ended, (Err(Error::Stopped), Err(Error::Stopped), ()));
    Ok(())
}

async fn lead(node: &Node, witness: &Witness) -> Result<(), Error> {
    let (name, run) = (node.name(), std::process::id());
    loop {
        let leadership = node.campaign().await?;
        // In this order: the lease was valid when the file was at least so long.
        while let (length, true) = (witness.length(), leadership.is_valid()) {
            sleep(WORK).await;
            witness.append(format_args!("write {name} {run} {} {length}", leadership.token()));
        }
    }
}

async fn lock(node: &Node, witness: &Witness, flags: &Flags) -> Result<(), Error> {
    let (name, mut random) = (node.name(), Pcg64::seed_from_u64(flags.seed));
    loop {
        let shared = flags.resources.iter().filter(|resource| resource.contains(name));
        let wanted: Vec<_> = shared.filter(|_| random.random_bool(0.7)).collect();
        let guard = node.lock(&wanted).await?;
        wanted.iter().for_each(|resource| witness.append(format_args!("hold {name} {resource}")));
        sleep(WORK).await;
        wanted.iter().for_each(|resource| witness.append(format_args!("free {name} {resource}")));
        drop(guard);
        sleep(WORK.mul_f64(random.random())).await;
    }
}
