//! Why a connection was closed.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::seats::MAX_NEIGHBOURS;
use super::wire::VERSION;
use crate::peer::Name;

/// The text of each is for an operator, who reads it after the name or address of the other end.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),

    #[error("the name does not resolve: {0}")]
    Unresolved(io::Error),

    #[error("it closed the connection")]
    Closed,

    #[error("it was silent for {0:?}")]
    Silent(Duration),

    #[error("it is not a hustings node, or only one end uses TLS")]
    Foreign,

    #[error("it speaks wire version {0}, and this end {VERSION}; run one release on both")]
    Version(u16),

    #[error("it sent a frame of more than {0} bytes")]
    Oversized(usize),

    #[error("it sent a frame that makes no sense")]
    Garbled,

    #[error("the two ends differ in {setting}: {theirs} there, {ours} here; give both the same")]
    Differs { setting: String, theirs: String, ours: String },

    #[error("it is `{found}`, not `{expected}`; check the address")]
    WrongNode { found: Name, expected: Name },

    #[error("its certificate does not name `{0}`; issue one with that DNS name")]
    Uncertified(Name),

    #[error("it was the oldest of too many unfinished handshakes")]
    Crowded,

    #[error("this node refused it: {0}")]
    Refusing(Refusal),

    #[error("it refused this node: {0}")]
    Refused(Refusal),
}

/// Why one end will not have a link, where the other could not work that out for itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Refusal {
    /// Both ends dialled at once, or one has yet to notice that the last connection is dead.
    #[error("the two have a link already")]
    Linked,

    #[error("two running nodes have the name {0:?}; stop or rename one")]
    Namesake(Name),

    #[error("the certificate does not name {0:?}; issue one with that DNS name")]
    Uncertified(Name),

    #[error("a node can have at most {MAX_NEIGHBOURS} neighbours")]
    Full,
}

impl Fault {
    /// Whether this happens in a healthy cluster, and so is not worth a word.
    pub(super) fn is_routine(&self) -> bool {
        matches!(self, Self::Refusing(Refusal::Linked) | Self::Refused(Refusal::Linked))
    }
}

/// Gives the other end `limit` to do its part in `work`.
pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(Fault::Silent(limit)))
}
