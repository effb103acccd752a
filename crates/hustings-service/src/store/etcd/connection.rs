//! The calls to one member of etcd.
//!
//! Keys are laid out as in etcd's own elections: `NAME/` and the lease's id in hexadecimal, with the
//! leader's name as the value. There the oldest key leads. A node puts its key only where there is
//! none, so it is the oldest for as long as it exists.

use std::error::Error as StdError;
use std::iter::successors;
use std::time::Duration;

use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, Error, GetOptions, LeaseGrantOptions, PutOptions,
    ResponseHeader, Txn, TxnOp, WatchFilterType, WatchOptions,
};
use futures::future::select_ok;
use tokio::time::timeout;

/// For resolving, connecting, logging in and a first read.
const CONNECT_LIMIT: Duration = Duration::from_secs(5);

/// Where an election is held.
pub(super) struct Target {
    /// At least one.
    pub(super) urls: Vec<String>,
    pub(super) options: ConnectOptions,
    pub(super) prefix: String,
}

impl Target {
    /// Tries all members at once, and keeps the first that can read with a quorum behind it. Given
    /// them all, the client would go on sending a share of the calls to one that hangs.
    pub(super) async fn connect(&self) -> Result<Connection, Failure> {
        let attempts = self.urls.iter().map(|url| {
            Box::pin(async move {
                match timeout(CONNECT_LIMIT, self.open(url)).await {
                    Ok(connection) => connection.map_err(|error| Failure::of(url, &error)),
                    Err(_) => Err(Failure::silence(url, CONNECT_LIMIT)),
                }
            })
        });
        Ok(select_ok(attempts).await?.0)
    }

    async fn open(&self, url: &str) -> Result<Connection, Error> {
        let client = Client::connect([url], Some(self.options.clone())).await?;
        let mut connection =
            Connection { url: url.into(), prefix: self.prefix.clone(), client, term: 0 };
        connection.occupied_at().await?;
        Ok(connection)
    }
}

/// A key that this node has put.
#[derive(Clone, Copy)]
pub(super) struct Key {
    lease: i64,
    created: i64,
}

impl Key {
    pub(super) fn token(self) -> u64 {
        self.created.unsigned_abs()
    }
}

#[derive(Clone)]
pub(super) struct Connection {
    pub(super) url: String,
    prefix: String,
    client: Client,
    /// etcd's Raft term at the last read. All reads here are linearizable, as is etcd's default.
    term: u64,
}

impl Connection {
    /// The present revision, if the election has a key.
    pub(super) async fn occupied_at(&mut self) -> Result<Option<i64>, Error> {
        let options = GetOptions::new().with_prefix().with_count_only();
        let found = self.client.get(&*self.prefix, Some(options)).await?;
        let header = present(found.header())?;
        self.term = header.raft_term();
        Ok((found.count() > 0).then_some(header.revision()))
    }

    /// Waits until a key of the election may have been deleted since `revision`. If that history
    /// has been compacted, one may have been.
    pub(super) async fn wait_for_deletion(&mut self, revision: i64) -> Result<(), Error> {
        let options = WatchOptions::new().with_prefix().with_filters([WatchFilterType::NoPut]);
        let options = options.with_start_revision(revision.saturating_add(1));
        let mut watch = self.client.watch(&*self.prefix, Some(options)).await?;
        loop {
            let news = watch.message().await?;
            let news = news.ok_or_else(|| Error::WatchError("it was closed".into()))?;
            if !news.events().is_empty() || news.compact_revision() != 0 {
                return Ok(());
            } else if news.canceled() {
                return Err(Error::WatchError(news.cancel_reason().into()));
            }
        }
    }

    /// Returns the length that etcd chose.
    pub(super) async fn grant(&mut self, lease: i64, length: Duration) -> Result<Duration, Error> {
        let options = LeaseGrantOptions::new().with_id(lease);
        let grant = self.client.lease_grant(length.as_secs() as i64, Some(options)).await?;
        Ok(Duration::from_secs(grant.ttl().unsigned_abs()))
    }

    /// Puts a key under `lease`, unless the election has one.
    pub(super) async fn claim(&mut self, lease: i64, name: &str) -> Result<Option<Key>, Error> {
        let vacant = Compare::create_revision(&*self.prefix, CompareOp::Equal, 0).with_prefix();
        let put = TxnOp::put(self.path(lease), name, Some(PutOptions::new().with_lease(lease)));
        let outcome = self.client.txn(Txn::new().when([vacant]).and_then([put])).await?;
        let created = present(outcome.header())?.revision();
        Ok(outcome.succeeded().then_some(Key { lease, created }))
    }

    /// Restarts the lease of `key` at its full length. Returns false if either is gone.
    ///
    /// A keep-alive does not pass through Raft, so a deposed leader of etcd may accept one that its
    /// successor never hears of. It counts only between two reads in one term.
    pub(super) async fn keep_alive(&mut self, key: Key) -> Result<bool, Error> {
        loop {
            // The client sends one keep-alive as it opens the stream, and waits for the answer.
            match self.client.lease_keep_alive(key.lease).await {
                Err(Error::LeaseKeepAliveError(_)) => return Ok(false),
                stream => drop(stream?),
            }
            let found = self.client.get(self.path(key.lease), None).await?;
            let term = present(found.header())?.raft_term();
            if std::mem::replace(&mut self.term, term) == term {
                return Ok(found.kvs().iter().any(|found| found.create_revision() == key.created));
            }
        }
    }

    pub(super) async fn revoke(&mut self, lease: i64) -> Result<(), Error> {
        match self.client.lease_revoke(lease).await {
            Err(Error::GRpcStatus(status)) if status.code() == tonic::Code::NotFound => Ok(()),
            revoked => revoked.map(drop),
        }
    }

    fn path(&self, lease: i64) -> String {
        format!("{}{lease:x}", self.prefix)
    }
}

fn present(header: Option<&ResponseHeader>) -> Result<&ResponseHeader, Error> {
    header.ok_or_else(|| Error::Internal("an answer has no header".into()))
}

/// What went wrong with which member, for an operator.
pub(super) struct Failure(pub(super) String);

impl Failure {
    pub(super) fn of(url: &str, error: &Error) -> Self {
        let reason = match error {
            Error::GRpcStatus(status) => {
                status.source().map_or_else(|| status.message().into(), root_cause)
            }
            Error::TransportError(error) => root_cause(error),
            error => error.to_string(),
        };
        Self(format!("{url}: {reason}"))
    }

    pub(super) fn silence(url: &str, limit: Duration) -> Self {
        Self(format!("{url}: no answer within {limit:.1?}"))
    }
}

/// The outer errors of the transport say only that it failed.
pub(super) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
