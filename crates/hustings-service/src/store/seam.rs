//! What a store must do: keep sessions, queue their claims to keys, and tell of changes.
//!
//! Once connected, a store sets no timeout, never retries and never gives up by itself: the machine
//! does all of that. So any call may be dropped midway, or be made again after it took effect.
//! [`StoreCall`](hustings_proto::StoreCall) says what each call means.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Batch, Claim, Renewal, SessionId, Standing, StoreKind, WatchUpdate};

/// For resolving, connecting, logging in and a first read.
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(5);

/// One connection to a store.
pub(super) trait Store: Sized + Send + Sync + 'static {
    /// Where the store is, and how to log in.
    type Target: Send + Sync + 'static;

    const KIND: StoreKind;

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

    /// Returns the numbers of the held claims that are gone, or `None` if the session is.
    fn renew(&self, renewal: &Renewal) -> impl Answer<Option<Vec<u64>>>;

    /// Removes the session's claims that are not wanted, if renewals would otherwise keep them.
    fn prune(&self, _: &Renewal) -> impl Answer<()> {
        async { Ok(()) }
    }

    /// Ends a session, if it has not ended, and so releases its `claims`.
    fn close(&self, session: SessionId, claims: &[Arc<Claim>]) -> impl Answer<()>;

    /// Returns what has come of each release, and then of each claim.
    fn update(&self, batch: &Batch) -> impl Answer<Vec<Standing>>;

    /// Waits until it is worth claiming again, and changes nothing. If it finds that the key is
    /// the claim's for as long as the session lasts, it may save that call and return the token.
    fn wait(&self, session: SessionId, claim: &Claim, place: u64) -> impl Answer<Option<u64>>;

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

/// Carries out a batch on a store that takes each step as a call of its own, many at once.
#[cfg(any(feature = "etcd", feature = "kubernetes-any-version"))]
pub(super) async fn step_by_step<'a, R: Answer<()>, C: Answer<Standing>>(
    batch: &'a Batch,
    release: impl Fn(&'a Claim) -> R,
    claim: impl Fn(&'a Claim) -> C,
) -> Result<Vec<Standing>, Failure> {
    async fn step<T>(
        call: impl Answer<T>,
        standing: fn(T) -> Standing,
    ) -> Result<Standing, Failure> {
        match call.await {
            Err(Failure { reason, is_refusal: true }) => Ok(Standing::Failed(reason)),
            result => result.map(standing),
        }
    }
    let releases =
        Vec::from_iter(batch.releases.iter().map(|it| step(release(it), |()| Standing::Released)));
    let claims = Vec::from_iter(batch.claims.iter().map(|it| step(claim(it), |standing| standing)));
    let released = futures::future::try_join_all(releases).await?;
    Ok([released, futures::future::try_join_all(claims).await?].concat())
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

/// The holders of each key that has any, in the order of their tokens.
#[cfg(any(feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) type Holders =
    std::collections::BTreeMap<hustings_proto::Key, Vec<hustings_proto::KeyInfo>>;

/// For a store that reads all the keys of a watch each time: tells of them if they are news.
#[cfg(any(feature = "postgres", feature = "kubernetes-any-version"))]
pub(super) fn tell_all(
    held: Holders,
    told: &mut Option<Holders>,
    tell: &mut dyn FnMut(WatchUpdate),
) {
    if told.as_ref() != Some(&held) {
        tell(WatchUpdate::Reset);
        held.iter().for_each(|(key, holders)| tell(WatchUpdate::Key(key.clone(), holders.clone())));
        tell(WatchUpdate::UpToDate);
        *told = Some(held);
    }
}
