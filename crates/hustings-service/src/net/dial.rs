//! Keeping a link to each node that this one should dial.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hustings_proto::{Dialled, Name};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::connection::Connection;
use super::endpoint::Endpoint;
use super::fault::{Fault, GREETING_TIME, within};
use super::handshake;
use super::hello::Hello;
use super::schema::{Greeting, GreetingKind};
use super::transport::Side;
use crate::snapshot::View;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Whom to dial.
pub(super) enum Target {
    /// A name and an address from the settings.
    Peer(Name, String),
    /// A voter, for as long as the address book has it.
    Voter(Name),
    /// An address to join by, with the name that last answered there. It is dialled only while the
    /// node lacks a majority, since the node there may have been retired long ago.
    Join(String, Option<Name>),
}

impl Target {
    /// Under what its errors are reported.
    fn label(&self) -> Name {
        match self {
            Self::Peer(name, _) | Self::Voter(name) => name.clone(),
            Self::Join(address, _) => address.as_str().into(),
        }
    }

    /// Waits until a link is wanted, and gives the address. `None` if none will be again.
    async fn wanted(&self, endpoint: &Endpoint, attempt: usize) -> Option<String> {
        match self {
            Self::Peer(name, address) => {
                endpoint.registry.vacancy(name).await;
                Some(address.clone())
            }
            Self::Voter(name) => {
                endpoint.registry.vacancy(name).await;
                endpoint.book.address(name, attempt)
            }
            Self::Join(address, name) => {
                if let Some(name) = name {
                    endpoint.registry.vacancy(name).await;
                }
                let is_wanted = |view: &View| !view.has_quorum || view.voters.is_empty();
                if !endpoint.sees(is_wanted) {
                    endpoint.clear_error(&self.label());
                    endpoint.until(is_wanted).await;
                }
                Some(address.clone())
            }
        }
    }
}

/// Dials `target` whenever there is no link to it, until the node stops or has no more use for it.
pub(super) async fn keep_linked(endpoint: Arc<Endpoint>, mut target: Target) {
    let (label, mut pause) = (target.label(), Duration::ZERO);
    for attempt in 0.. {
        let dialled = endpoint.while_running(async {
            // At random, so that nodes that failed together do not try again together.
            sleep(pause.mul_f64(rand::random_range(0.5..=1.0))).await;
            let address = target.wanted(&endpoint, attempt).await?;
            Some((dial(&endpoint, &mut target, &address).await, address))
        });
        let Some((outcome, address)) = dialled.await.flatten() else { break };
        let opened = Instant::now();
        let outcome = match outcome {
            Ok(connection) => connection.serve(&endpoint, &label).await,
            Err(fault) => Err(fault),
        };
        let has_lasted = opened.elapsed() > LONGEST_PAUSE;
        pause =
            if has_lasted { FIRST_PAUSE } else { (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE) };
        match outcome {
            // All nodes may be given one list.
            Err(Fault::Myself) if matches!(target, Target::Join(..)) => break,
            Ok(()) | Err(Fault::AlreadyLinked) => endpoint.clear_error(&label),
            Err(fault) => endpoint.report(&label, format!("{address}: {fault}")),
        }
    }
    endpoint.clear_error(&label);
}

async fn dial(
    endpoint: &Endpoint,
    target: &mut Target,
    address: &str,
) -> Result<Connection, Fault> {
    let dialled = Dialled { by_me: true, by_name: !matches!(target, Target::Join(..)) };
    let tcp = endpoint.resolver.connect(address).await?;
    let greeted = within(GREETING_TIME, async {
        let mut socket = endpoint.transport.open(tcp, Side::Dialler).await?;
        let ours = Hello { by_name: dialled.by_name, ..endpoint.hello.clone() }.write();
        socket.framed.writer.send(&Greeting { kind: Some(GreetingKind::Node(ours)) }).await?;
        Ok((Hello::read(socket.framed.reader.receive().await?)?, socket))
    });
    let (theirs, socket) = greeted.await?;
    endpoint.hello.check(&theirs)?;
    match target {
        Target::Join(_, name) => *name = Some(theirs.from.name.clone()),
        Target::Peer(name, _) | Target::Voter(name) if *name == theirs.from.name => {}
        Target::Peer(name, _) | Target::Voter(name) => {
            return Err(Fault::WrongNode { found: theirs.from.name, expected: name.clone() });
        }
    }
    let mut connection = handshake::finish(endpoint, socket, theirs, dialled).await?;
    // This one is known to work, and may be a host's name that outlasts its IP address. But one to
    // join by may be a balancer's, which leads to another node each time.
    if dialled.by_name {
        connection.address = Some(address.into());
    }
    Ok(connection)
}

/// Keeps the address book up to date, and dials the voters in it, until the node stops.
pub(super) async fn follow_voters(endpoint: Arc<Endpoint>) {
    let (mut status, mut diallers) = (endpoint.node.status.clone(), JoinSet::new());
    let mut dialling = BTreeSet::new();
    let following = async {
        loop {
            let news = endpoint.book.news();
            let voters = endpoint.book.update(&status.borrow_and_update().view);
            endpoint.note_neighbours(&status.borrow().view);
            for voter in voters.into_iter().filter(|voter| dialling.insert(voter.clone())) {
                let dialler = keep_linked(endpoint.clone(), Target::Voter(voter.clone()));
                diallers.spawn(dialler.map(|()| voter).in_current_span());
            }
            tokio::select! {
                Some(Ok(voter)) = diallers.join_next() => { dialling.remove(&voter); }
                Ok(()) = status.changed() => {}
                () = news => {}
            }
        }
    };
    endpoint.while_running::<()>(following).await;
    while diallers.join_next().await.is_some() {}
}
