//! What a store must do: keep sessions, queue their claims to keys, and tell of changes.
//!
//! Once connected, a store keeps no deadline, never tries twice and never gives up by itself. All of
//! that is done once, above it. So any call may be dropped midway, or be made again after it took effect.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Key, Name, WatchUpdate};

/// The key of the leadership. Those of [`key_space`](crate::key_space) neither begin with it, nor
/// it with a prefix of theirs.
pub(super) const LEADER: &str = "leader";

/// For resolving, connecting, logging in and a first read.
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(5);

/// Random and positive. We choose it, as etcd lets us, so it is the same thing in every store.
pub(super) type SessionId = i64;

/// One call's wish for a key.
#[derive(Debug)]
pub(super) struct Claim {
    /// No other claim of this run of the node has it.
    pub(super) number: u64,
    pub(super) key: Key,
    pub(super) holder: Name,
    pub(super) value: Bytes,
    /// Whether to queue if the key is held.
    pub(super) wait: bool,
}

/// What has come of a claim.
#[derive(Debug)]
pub(super) enum Standing<Place> {
    /// It has the key, under this token.
    Holds(u64),
    /// It is to [`wait`](Store::wait).
    Waits(Place),
    /// It would not wait for this holder, and has left nothing behind.
    Busy(Name),
    /// The store no longer has its session.
    NoSession,
}

/// One connection to a store.
pub(super) trait Store: Sized + Send + Sync + 'static {
    /// Where the store is, and how to log in.
    type Target: Send + Sync + 'static;
    /// What a waiter needs to know of those before it.
    type Place: Send;

    /// For the log.
    const NAME: &str;
    /// The most keys that one node may hold or wait for.
    const MAX_CLAIMS: usize;
    /// The most claims and releases to have under way at once. A renewal may queue behind them.
    const MAX_IN_FLIGHT: usize;
    /// Whether two of the nodes that use it can have been given one name.
    const MAY_HAVE_NAMESAKES: bool = true;

    /// Connects, logs in, and finds out whether the store can be used. This has time limits of its
    /// own, since it may have several servers to try.
    fn connect(target: &Self::Target) -> impl Answer<Self>;

    /// Waits until the connections that were given up have left nothing running on the server.
    fn disconnected(_: &Self::Target) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// The server at the far end, for errors.
    fn address(&self) -> &str;

    /// Whatever must go on for as long as the connection is used.
    fn maintain(&self) -> impl Answer<Infallible> {
        std::future::pending()
    }

    /// Asks something cheap, to show that the connection still works.
    fn ping(&self) -> impl Answer<()>;

    /// Opens a session. Returns the length of its lease, which the store may have raised.
    fn open(&self, session: SessionId, lease: Duration) -> impl Answer<Duration>;

    /// Keeps the keys of `held` from all others for `lease`, counted from some moment of this call.
    /// Returns the numbers of those that are gone, or `None` if the session is.
    fn renew(
        &self,
        session: SessionId,
        lease: Duration,
        held: &[Arc<Claim>],
    ) -> impl Answer<Option<Vec<u64>>>;

    /// Removes the session's claims whose numbers are not wanted. A failover or a restore can bring
    /// back a claim that was released, and renewals would then keep it for ever.
    fn prune(&self, _: SessionId, _is_wanted: impl Fn(u64) -> bool + Send) -> impl Answer<()> {
        async { Ok(()) }
    }

    /// Ends a session, if it has not ended.
    fn close(&self, session: SessionId) -> impl Answer<()>;

    /// Takes the key or a place in its queue, unless the claim has one. A key is then kept for as
    /// long as the session is, or else for `lease` from some moment of this call.
    ///
    /// A new token is above `floor`.
    fn claim(
        &self,
        session: SessionId,
        lease: Duration,
        claim: &Claim,
        floor: u64,
    ) -> impl Answer<Standing<Self::Place>>;

    /// Waits until it is worth claiming again, and changes nothing. If it finds that the key is
    /// the claim's for as long as the session lasts, it may save that call and return the token.
    fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        place: Self::Place,
    ) -> impl Answer<Option<u64>>;

    /// Gives up the claim's key or its place, if it has either.
    fn release(&self, session: SessionId, claim: &Claim) -> impl Answer<()>;

    /// Tells of the keys that begin with `prefix`, from a [`WatchUpdate::Reset`] on.
    fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> impl Answer<Infallible>;
}

/// What an `async fn` of a [`Store`] returns.
pub(super) trait Answer<T>: Future<Output = Result<T, Failure>> + Send {}

impl<T, F: Future<Output = Result<T, Failure>> + Send> Answer<T> for F {}

/// Why a call failed, in words for an operator.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) reason: String,
    /// The store said no, and would say so on any other connection.
    pub(super) is_refusal: bool,
}

impl Failure {
    /// A failure that costs the connection.
    pub(super) fn broken(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), is_refusal: false }
    }

    #[allow(dead_code, reason = "only the real stores refuse, and each is a feature")]
    pub(super) fn refusal(reason: impl Display) -> Self {
        Self { reason: reason.to_string(), is_refusal: true }
    }

    pub(super) fn silence(limit: Duration) -> Self {
        Self::broken(format_args!("no answer within {limit:.1?}"))
    }

    pub(super) fn at(self, address: impl Display) -> Self {
        Self { reason: format!("{address}: {}", self.reason), ..self }
    }
}

/// Awaits an answer for at most `limit`.
pub(super) async fn within<T>(limit: Duration, answer: impl Answer<T>) -> Result<T, Failure> {
    tokio::time::timeout(limit, answer).await.unwrap_or_else(|_| Err(Failure::silence(limit)))
}

/// The token that the clock gives at this time since 1970: 2^21 for each second since 2020, as with
/// voters. No store grants that many, so tokens that keep up with it rise through a wipe or a restore.
#[cfg(any(feature = "etcd", feature = "kubernetes-any-version"))]
pub(super) fn clock_token(unix_time: Duration) -> u64 {
    let since_2020 = unix_time.saturating_sub(Duration::from_secs(1_577_836_800));
    let token = (since_2020.as_micros() << 21) / 1_000_000;
    token.min(hustings_proto::MAX_TOKEN_FLOOR.into()) as u64
}

/// The outer errors of a transport say only that it failed.
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Whether the server's certificate was refused.
#[cfg(any(feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) fn is_bad_certificate(error: &(dyn std::error::Error + 'static)) -> bool {
    use tokio_rustls::rustls::Error::InvalidCertificate;

    // The source of an I/O error is not the error that it wraps, but that error's source.
    let cause = match error.downcast_ref::<std::io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    };
    matches!(error.downcast_ref(), Some(InvalidCertificate(_)))
        || cause.is_some_and(is_bad_certificate)
}

/// For a store that reads all the keys of a watch each time: tells of them if they are news.
#[cfg(any(feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) fn tell_all(
    held: std::collections::BTreeMap<Key, hustings_proto::KeyInfo>,
    told: &mut Option<std::collections::BTreeMap<Key, hustings_proto::KeyInfo>>,
    tell: &mut dyn FnMut(WatchUpdate),
) {
    if told.as_ref() != Some(&held) {
        tell(WatchUpdate::Reset);
        held.iter().for_each(|(key, info)| tell(WatchUpdate::Key(key.clone(), Some(info.clone()))));
        tell(WatchUpdate::UpToDate);
        *told = Some(held);
    }
}
