//! The orders that a caller other than a node may give this node, and which certificate each needs.

use std::pin::pin;
use std::time::Duration;

use hustings_proto::ChangeError;
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::fault::{Fault, GREETING_TIME, within};
use super::framing::Framed;
use super::schema::{self, ChangeVoters, Outcome, OutcomeKind};
use super::transport::{Credentials, Socket};
use crate::config::checked_name;
use crate::error::Error;
use crate::mailbox::{Call, Drain};

/// How often the caller is told that its order is still under way.
const PROGRESS: Duration = Duration::from_secs(1);

pub(super) enum OperatorCall {
    ChangeVoters(ChangeVoters),
    Drain(schema::Drain),
    Release(schema::Leases),
}

/// An order that has begun goes on even if the caller hangs up.
pub(super) async fn obey(
    endpoint: &Endpoint,
    socket: Socket,
    order: OperatorCall,
) -> Result<(), Fault> {
    let Socket { framed: Framed { mut writer, .. }, credentials, .. } = socket;
    let mut done = pin!(async {
        match order {
            OperatorCall::ChangeVoters(change) => {
                change_voters(endpoint, &credentials, change).await
            }
            OperatorCall::Drain(order) => drain(endpoint, &credentials, order).await,
            OperatorCall::Release(leases) => release(endpoint, &credentials, leases).await,
        }
    });
    let outcome = loop {
        match timeout(PROGRESS, &mut done).await {
            Ok(Ok(())) => break OutcomeKind::Done(()),
            Ok(Err(reason)) => break OutcomeKind::Failed(reason),
            Err(_) => within(GREETING_TIME, writer.send(&Outcome { kind: None })).await?,
        }
    };
    within(GREETING_TIME, writer.send(&Outcome { kind: Some(outcome) })).await
}

async fn change_voters(
    endpoint: &Endpoint,
    credentials: &Credentials,
    change: ChangeVoters,
) -> Result<(), String> {
    if endpoint.hello.store.is_some() {
        return Err(ChangeError::NoVoters.to_string());
    } else if endpoint.sees(|view| view.voters.is_empty()) {
        return Err(ChangeError::NoCluster.to_string());
    } else if !is_voter(endpoint, credentials) {
        return Err("the certificate is not a voter's; use that of a voter".into());
    }
    let change = change.read().map_err(reason)?.ok_or("that needs a later release on the node")?;
    let call = endpoint.node.mailbox.call(|answer| Call::ChangeVoters(change, answer));
    call.await.map(drop).map_err(reason)
}

async fn drain(
    endpoint: &Endpoint,
    credentials: &Credentials,
    schema::Drain { undo, successor }: schema::Drain,
) -> Result<(), String> {
    if !(credentials.allow(&endpoint.hello.from.name) || is_voter(endpoint, credentials)) {
        return Err("the certificate is neither that node's nor a voter's; use one of those".into());
    }
    let successor = successor.as_deref().map(checked_name).transpose().map_err(reason)?;
    let drain = if undo { Drain::Undo } else { Drain::Begin(successor) };
    endpoint.node.mailbox.call(|answer| Call::Drain(drain, answer)).await.map(drop).map_err(reason)
}

/// A false release would make two holders, so it takes a certificate that could be the holder's.
async fn release(
    endpoint: &Endpoint,
    credentials: &Credentials,
    leases: schema::Leases,
) -> Result<(), String> {
    let leases = leases.read().ok_or("no node could hold those leases")?;
    let name = &leases.holder.name;
    let may_be_client = leases.leader.or(leases.arbiter).is_none()
        && !endpoint.sees(|view| view.voters.contains(name) || view.reachable.contains(name));
    if !(credentials.allow(name) || may_be_client) {
        return Err("the certificate is not the holder's".into());
    }
    tracing::info!(holder = %name, "releasing the leases of a node that has died");
    let call = endpoint.node.mailbox.call(|answer| Call::Release(leases, answer));
    call.await.map(drop).map_err(reason)
}

fn is_voter(endpoint: &Endpoint, credentials: &Credentials) -> bool {
    endpoint.sees(|view| view.voters.iter().any(|voter| credentials.allow(voter)))
}

fn reason(error: Error) -> String {
    match error {
        Error::ChangeVoters(error) => error.to_string(),
        error => error.to_string(),
    }
}
