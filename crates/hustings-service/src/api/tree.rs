//! Broadcasting to every node and gathering answers, along the spanning tree of the latest
//! election.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::Name;

use super::feed::Feed;
use super::node::Node;
use crate::error::Error;
use crate::mailbox::{Call, GatherCall};
use crate::subscribers::{Broadcast, Question, checked_payload};

const GATHER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_GATHER_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

impl Node {
    /// Sends `payload` to every reachable node, this one too, at one message for each other node.
    ///
    /// It waits for any election to end and for room on this node's links, and returns when the
    /// payload is on its way. Each node gets it at most once: it is lost beyond a link that fails, or
    /// a relay that cannot keep up. Cancelling this sends it either to nobody or as usual.
    ///
    /// A sender waits once 1 MiB of payloads is queued on a link, and a relay drops them beyond 8
    /// MiB.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`], [`Error::Unlinked`] or [`Error::Stopped`].
    pub async fn broadcast(&self, payload: impl Into<Bytes>) -> Result<(), Error> {
        self.shared.config.require_links("a broadcast")?;
        let payload = checked_payload(payload.into())?;
        self.shared.mailbox.call(|answer| Call::Broadcast(payload, answer)).await.map(drop)
    }

    /// The broadcasts that reach this node from now on. Every feed gets each of them, unless it is
    /// 1,024 or 8 MiB behind: see [`Broadcast::missed`].
    pub fn broadcasts(&self) -> Feed<Broadcast> {
        Feed::new(self.shared.subscribers.broadcasts())
    }

    /// Puts a question to every reachable node, this one too, and collects the replies for up to
    /// five seconds. See [`gather_timeout`](Self::gather_timeout).
    ///
    /// # Errors
    /// As for that method.
    pub async fn gather(&self, request: impl Into<Bytes>) -> Result<Gathered, Error> {
        self.gather_timeout(request, GATHER_TIMEOUT).await
    }

    /// Puts a question to every reachable node, this one too, at two messages for each other node.
    /// It returns when all have replied or declined, or after `timeout`, which is at most a day.
    ///
    /// Nodes reply through [`questions`](Self::questions). Cancelling this discards the replies.
    ///
    /// # Errors
    /// [`Error::PayloadTooLong`], [`Error::Unlinked`], [`Error::Stopped`], or [`Error::Unsettled`]
    /// if elections or full links took up all the time.
    pub async fn gather_timeout(
        &self,
        request: impl Into<Bytes>,
        timeout: Duration,
    ) -> Result<Gathered, Error> {
        self.shared.config.require_links("a gather")?;
        let (payload, timeout) =
            (checked_payload(request.into())?, timeout.min(MAX_GATHER_TIMEOUT));
        let ends = self.shared.clock.now() + timeout;
        let call = |answer| Call::Gather(GatherCall { payload, ends, answer });
        let begun = tokio::time::timeout(timeout, self.shared.mailbox.call(call)).await;
        let (replies, _) = begun.map_err(|_| Error::Unsettled { timeout })??;
        let asked = self.snapshot().0;
        let replies = BTreeMap::from_iter(replies.await.map_err(|_| Error::Stopped)?);
        let expected =
            asked.reachable.iter().chain(&asked.voters).chain(&*self.shared.config.roster);
        let missing = expected.filter(|name| !replies.contains_key(*name)).cloned().collect();
        Ok(Gathered { replies, missing })
    }

    /// The questions that reach this node from now on. A node gives one reply, so this ends any
    /// feed that an earlier call returned. With no feed, or one that is 1,024 or 8 MiB behind, it
    /// declines.
    pub fn questions(&self) -> Feed<Question> {
        Feed::new(self.shared.subscribers.questions())
    }
}

/// The outcome of a [gather](Node::gather).
#[derive(Clone, Debug)]
pub struct Gathered {
    replies: BTreeMap<Name, Bytes>,
    missing: BTreeSet<Name>,
}

impl Gathered {
    /// Each node that replied and its reply, in order of name.
    pub fn replies(&self) -> impl ExactSizeIterator<Item = (&str, &Bytes)> {
        self.replies.iter().map(|(name, payload)| (&**name, payload))
    }

    /// The nodes that declined, were too slow or could not be reached, in order of name. Of those
    /// out of reach, it lists the voters, and the nodes that a [`Cluster`](crate::Cluster) began with.
    pub fn missing(&self) -> impl ExactSizeIterator<Item = &str> {
        self.missing.iter().map(|name| &**name)
    }
}
