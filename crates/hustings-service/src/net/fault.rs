//! Why a connection was closed.

use std::io;
use std::time::Duration;

use hustings_proto::wire::{Garbled, VERSION};
use hustings_proto::{Name, Rejection};

/// The time allowed for each of: resolving a name, connecting, and all up to the other's greeting.
pub(super) const GREETING_TIME: Duration = Duration::from_secs(5);
/// At most this many characters of what the other end says are shown.
const SHOWN: usize = 500;

/// The text of each is for an operator, who reads it after the name or address of the other end.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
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

    #[error("it speaks wire version {0}, and this end {VERSION}; upgrade the older of the two")]
    Version(u16),

    #[error("it sent a frame of more than {0} bytes")]
    Oversized(usize),

    #[error("it sent a frame that makes no sense")]
    Malformed,

    #[error("it sent {0}")]
    Garbled(#[from] Garbled),

    #[error("it asks for something that only a later release can do")]
    Unsupported,

    #[error("the two ends differ in {setting}: {theirs} there, {ours} here; give both the same")]
    Differs { setting: String, theirs: String, ours: String },

    #[error("it is `{found}`, not `{expected}`; check the address")]
    WrongNode { found: Name, expected: Name },

    #[error("it is this very node")]
    Myself,

    #[error("its certificate does not name `{0}`; issue one with that DNS name")]
    Uncertified(Name),

    #[error("it was the oldest of too many unfinished handshakes")]
    Crowded,

    /// Both ends dialled at once, or one has yet to notice that the last connection is dead.
    #[error("the two nodes have a link already")]
    AlreadyLinked,

    #[error("this node refused it: {0}")]
    Refusing(String),

    #[error("it refused this node: {0}")]
    Refused(String),

    /// By this node's machine.
    #[error("{0}")]
    Rejected(Rejection),
}

impl Fault {
    /// The other end has refused this one for `reason`.
    pub(super) fn refused(reason: &str) -> Self {
        Self::Refused(shown(reason))
    }

    /// Whether this happens in a healthy cluster, and so is not worth a word.
    pub(super) fn is_routine(&self) -> bool {
        matches!(self, Self::AlreadyLinked | Self::Myself)
    }
}

/// What the other end is told of a rejection. Its operator reads it, for whom this end is "there".
pub(super) fn for_other_end(why: Rejection) -> String {
    match why {
        Rejection::OtherFounders { theirs, ours } => {
            Rejection::OtherFounders { theirs: ours, ours: theirs }.to_string()
        }
        Rejection::OtherCluster | Rejection::Stranger(_) => why.to_string(),
    }
}

/// A stranger's text is cut short and loses its control characters before it reaches a log.
pub(super) fn shown(text: &str) -> String {
    let mut printable = text.chars().filter(|c| !c.is_control());
    let start: String = printable.by_ref().take(SHOWN).collect();
    if printable.next().is_some() { start + "…" } else { start }
}

/// Gives the other end `limit` to do its part in `work`.
pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(Fault::Silent(limit)))
}
