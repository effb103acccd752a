//! The calls to one member of etcd. All reads are linearizable, as is etcd's default.

use std::convert::Infallible;
use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, Error, EventType, GetOptions, GetResponse,
    KvClient, LeaseGrantOptions, PutOptions, ResponseHeader, SortOrder, SortTarget, Txn, TxnOp,
    TxnOpResponse, TxnResponse, WatchFilterType, WatchOptions, WatchResponse, WatchStream,
};
use futures::future::{select_ok, try_join_all};
use hustings_proto::WatchUpdate;
use tonic::Code;

use super::layout::{Layout, decode, encode};
use super::queues::Queues;
use crate::store::seam::{Claim, Failure, LEADER, SessionId, Standing, Store, root_cause};

/// etcd's default for `--max-txn-ops`.
const MAX_TXN_OPS: usize = 128;

pub(in crate::store) struct Target {
    /// At least one.
    pub(super) urls: Vec<String>,
    pub(super) options: ConnectOptions,
    pub(super) layout: Layout,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.urls.join(","))
    }
}

pub(in crate::store) struct Connection {
    url: String,
    layout: Layout,
    client: Client,
    /// The highest Raft term of etcd that a read has shown.
    term: AtomicU64,
}

impl Connection {
    async fn to(url: &str, target: &Target) -> Result<Self, Failure> {
        let client = Client::connect([url], Some(target.options.clone())).await?;
        let (url, layout) = (url.into(), target.layout.clone());
        let connection = Self { url, layout, client, term: AtomicU64::new(0) };
        connection.ping().await?;
        Ok(connection)
    }

    fn kv(&self) -> KvClient {
        self.client.kv_client().max_decoding_message_size(usize::MAX)
    }

    /// Returns etcd's Raft term.
    async fn read_term(&self) -> Result<u64, Failure> {
        let found = self.kv().get(self.layout.queue(LEADER), None).await?;
        let term = present(found.header())?.raft_term();
        self.term.fetch_max(term, SeqCst);
        Ok(term)
    }

    /// The numbers of those `claims` that etcd does not have.
    async fn missing(
        &self,
        session: SessionId,
        claims: &[Arc<Claim>],
    ) -> Result<Vec<u64>, Failure> {
        let count = |claim: &Arc<Claim>| {
            TxnOp::get(self.layout.path(session, claim), Some(GetOptions::new().with_count_only()))
        };
        let reads = Txn::new().and_then(Vec::from_iter(claims.iter().map(count)));
        let found = gets(&self.kv().txn(reads).await?);
        let missing = claims.iter().zip(found).filter(|(_, found)| found.count() == 0);
        Ok(missing.map(|(claim, _)| claim.number).collect())
    }

    async fn changes(&self, path: &[u8], options: WatchOptions) -> Result<WatchStream, Failure> {
        let mut client = self.client.watch_client().max_decoding_message_size(usize::MAX);
        Ok(client.watch(path, Some(options)).await?)
    }
}

impl Store for Connection {
    type Target = Target;
    /// The revision that created the claim.
    type Place = i64;

    const NAME: &str = "etcd";
    const MAX_CLAIMS: usize = 10_000;
    const MAX_IN_FLIGHT: usize = 64;

    /// Tries all members at once, and keeps the first that can read with a quorum behind it. Given
    /// them all, the client would go on sending a share of the calls to one that hangs.
    async fn connect(target: &Target) -> Result<Self, Failure> {
        let mut attempts = Vec::new();
        for url in &target.urls {
            attempts
                .push(Box::pin(async move { Self::to(url, target).await.map_err(|e| e.at(url)) }));
        }
        Ok(select_ok(attempts).await?.0)
    }

    fn address(&self) -> &str {
        &self.url
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.read_term().await.map(drop)
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        let options = Some(LeaseGrantOptions::new().with_id(session));
        let grant = self.client.lease_client().grant(lease.as_secs() as i64, options).await?;
        Ok(Duration::from_secs(grant.ttl().unsigned_abs()))
    }

    /// A keep-alive does not pass through Raft, so a deposed leader of etcd may accept one that its
    /// successor never hears of. It counts only between two reads in one term.
    async fn renew(
        &self,
        session: SessionId,
        _: Duration,
        held: &[Arc<Claim>],
    ) -> Result<Option<Vec<u64>>, Failure> {
        loop {
            let term = self.term.load(SeqCst);
            // The client sends one keep-alive as it opens the stream, and waits for the answer.
            match self.client.lease_client().keep_alive(session).await {
                Err(Error::LeaseKeepAliveError(_)) => return Ok(None),
                stream => drop(stream?),
            }
            if self.read_term().await? == term {
                break;
            }
        }
        let reads =
            Vec::from_iter(held.chunks(MAX_TXN_OPS).map(|some| self.missing(session, some)));
        Ok(Some(try_join_all(reads).await?.concat()))
    }

    async fn close(&self, session: SessionId) -> Result<(), Failure> {
        match self.client.lease_client().revoke(session).await {
            Err(error) if !is_no_lease(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn claim(
        &self,
        session: SessionId,
        _: Duration,
        claim: &Claim,
        _: u64,
    ) -> Result<Standing<i64>, Failure> {
        let (queue, path) = (self.layout.queue(&claim.key), self.layout.path(session, claim));
        let may_join = match claim.wait {
            true => Compare::create_revision(&*path, CompareOp::Equal, 0),
            false => Compare::create_revision(&*queue, CompareOp::Equal, 0).with_prefix(),
        };
        let put = TxnOp::put(&*path, encode(claim), Some(PutOptions::new().with_lease(session)));
        let first = TxnOp::get(queue, Some(one_of_queue(SortOrder::Ascend)));
        let own = TxnOp::get(&*path, Some(GetOptions::new().with_keys_only()));
        let join = Txn::new().when([may_join]).and_then([put, first.clone()]).or_else([first, own]);
        let outcome = match self.kv().txn(join).await {
            Err(error) if is_no_lease(&error) => return Ok(Standing::NoSession),
            outcome => outcome?,
        };
        let found = gets(&outcome);
        let first = present(found.first().and_then(|found| found.kvs().first()))?;
        Ok(match found.get(1).map(|own| own.kvs().first()) {
            _ if first.key() == path.as_bytes() => {
                Standing::Holds(first.create_revision().unsigned_abs())
            }
            None => Standing::Waits(present(outcome.header())?.revision()),
            Some(Some(own)) => Standing::Waits(own.create_revision()),
            Some(None) => Standing::Busy(decode(first.value()).0),
        })
    }

    /// Each waiter watches only the claim before its own.
    async fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        created: i64,
    ) -> Result<Option<u64>, Failure> {
        loop {
            let up_to_own = one_of_queue(SortOrder::Descend).with_limit(2).with_keys_only();
            let up_to_own = Some(up_to_own.with_max_create_revision(created));
            let found = self.kv().get(self.layout.queue(&claim.key), up_to_own).await?;
            let path = self.layout.path(session, claim);
            let before = match found.kvs() {
                [own] if own.key() == path.as_bytes() => return Ok(Some(created.unsigned_abs())),
                [own, before] if own.key() == path.as_bytes() => before.key(),
                _ => return Ok(None),
            };
            let deletions = after(found.header())?.with_filters([WatchFilterType::NoPut]);
            // If that history has been compacted, the claim may have been deleted too.
            next_events(&mut self.changes(before, deletions).await?).await?;
        }
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        self.kv().delete(self.layout.path(session, claim), None).await?;
        Ok(())
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        let (layout, prefix) = (&self.layout, self.layout.prefix(prefix));
        loop {
            let found = self.kv().get(&*prefix, Some(GetOptions::new().with_prefix())).await?;
            let mut queues = Queues::default();
            found.kvs().iter().for_each(|claim| queues.put(layout, claim));
            tell(WatchUpdate::Reset);
            queues.flush(tell);
            let options = after(found.header())?.with_prefix();
            let mut changes = self.changes(prefix.as_bytes(), options).await?;
            while let Some(news) = next_events(&mut changes).await? {
                for event in news.events() {
                    match (event.event_type(), present(event.kv())?) {
                        (EventType::Put, claim) => queues.put(layout, claim),
                        (EventType::Delete, claim) => queues.delete(layout, claim.key()),
                    }
                }
                queues.flush(tell);
            }
        }
    }
}

/// Reads the oldest claim of a queue, or the newest.
fn one_of_queue(order: SortOrder) -> GetOptions {
    GetOptions::new().with_prefix().with_sort(SortTarget::Create, order).with_limit(1)
}

/// Watches from just after the read that had this header.
fn after(header: Option<&ResponseHeader>) -> Result<WatchOptions, Failure> {
    Ok(WatchOptions::new().with_start_revision(present(header)?.revision().saturating_add(1)))
}

/// `None` if the watch has fallen behind a compaction.
async fn next_events(changes: &mut WatchStream) -> Result<Option<WatchResponse>, Failure> {
    loop {
        match changes.message().await? {
            None => return Err(Failure::broken("it closed a watch")),
            Some(news) if news.compact_revision() != 0 => return Ok(None),
            Some(news) if news.canceled() => return Err(Failure::broken(news.cancel_reason())),
            Some(news) if news.events().is_empty() => {}
            Some(news) => return Ok(Some(news)),
        }
    }
}

fn gets(outcome: &TxnResponse) -> Vec<GetResponse> {
    let get = |answer| if let TxnOpResponse::Get(found) = answer { Some(found) } else { None };
    outcome.op_responses().into_iter().filter_map(get).collect()
}

fn present<T>(part: Option<T>) -> Result<T, Failure> {
    part.ok_or_else(|| Failure::broken("part of an answer is missing"))
}

fn is_no_lease(error: &Error) -> bool {
    matches!(error, Error::GRpcStatus(status) if status.code() == Code::NotFound)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::GRpcStatus(status) => match (status.code(), status.source()) {
                (_, Some(source)) => Self::broken(root_cause(source)),
                (Code::PermissionDenied | Code::ResourceExhausted, _) => {
                    Self::refusal(status.message())
                }
                _ => Self::broken(status.message()),
            },
            Error::TransportError(error) => Self::broken(root_cause(error)),
            error => Self::broken(error),
        }
    }
}
