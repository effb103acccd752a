//! The calls to PostgreSQL.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Key, KeyInfo, WatchUpdate};
use tokio::sync::{Mutex, broadcast};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row};

use super::hints::Hints;
use super::settings::{Postgres, Target};
use crate::store::seam::{Claim, Failure, SessionId, Standing, Store, root_cause, tell_all};

/// A waiter whose own row is deleted has no turn to hear of, so it claims again after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

const OPEN: &str = "
    INSERT INTO hustings_sessions
    SELECT $1, clock_timestamp() + make_interval(secs => $2) FROM hustings_durably()";

const RENEW: &str = "
    UPDATE hustings_sessions SET expires = clock_timestamp() + make_interval(secs => $2)
    FROM hustings_durably() WHERE id = $1 AND expires > clock_timestamp()
    RETURNING array(SELECT number FROM hustings_claims WHERE session = $1 AND token IS NOT NULL)";

const CLOSE: &str = "
    DELETE FROM hustings_sessions WHERE id = $1 RETURNING pg_notify('hustings', '0 0 ' || $2)";

const SWEEP: &str = "
    DELETE FROM hustings_sessions WHERE id IN (
        SELECT id FROM hustings_sessions WHERE expires <= clock_timestamp() FOR UPDATE SKIP LOCKED)";

/// The waiters that have nobody before them whose session lives.
const TURNS: &str = "
    SELECT place FROM hustings_claims mine WHERE cluster = $1 AND token IS NULL AND NOT EXISTS (
        SELECT FROM hustings_claims JOIN hustings_sessions ON id = session
        WHERE cluster = $1 AND key = mine.key AND place < mine.place AND expires > now())";

/// No text has the byte 255.
const HOLDERS: &str = "
    SELECT key, holder, token, value, waiters FROM (
        SELECT *, count(*) OVER (PARTITION BY key) - 1 AS waiters
        FROM hustings_claims JOIN hustings_sessions ON id = session
        WHERE cluster = $1 AND key >= $2 AND key < $2 || decode('ff', 'hex') AND expires > now()
    ) live WHERE token IS NOT NULL";

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(in crate::store) struct Connection {
    target: Target,
    /// One statement at a time: not every pooler keeps pipelined ones apart.
    client: Mutex<Client>,
    /// The task behind the client, which ends when the server goes.
    task: Mutex<JoinSet<Result<(), Error>>>,
    hints: Hints,
}

impl Connection {
    async fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>, Failure> {
        Ok(self.client.lock().await.query_typed(sql, parameters).await?)
    }

    fn cluster(&self) -> Parameter<'_> {
        (&self.target.cluster, Type::TEXT)
    }

    /// Finds whose turn it is with one query, however many wait.
    async fn poll_turns(&self) -> Result<Infallible, Failure> {
        loop {
            let _ = timeout(self.hints.poll_interval(), self.hints.any_turn.notified()).await;
            if self.hints.turns.receiver_count() > 0 {
                for row in self.query(TURNS, &[self.cluster()]).await? {
                    let _ = self.hints.turns.send(row.try_get(0)?);
                }
            }
        }
    }

    async fn listen(&self) -> Infallible {
        let notify = |channel: String| async move {
            self.query("SELECT pg_notify($1, '')", &[(&channel, Type::TEXT)]).await.map(drop)
        };
        let Err(Failure { reason, .. }) = self.hints.listen(&self.target, notify).await;
        tracing::debug!(reason, "polling PostgreSQL, since its notifications do not arrive");
        std::future::pending().await
    }

    async fn holders(&self, prefix: &str) -> Result<BTreeMap<Key, KeyInfo>, Failure> {
        let rows =
            self.query(HOLDERS, &[self.cluster(), (&prefix.as_bytes(), Type::BYTEA)]).await?;
        let holder = |row: &Row| {
            let info = KeyInfo {
                holder: row.try_get::<_, &str>(1)?.into(),
                token: row.try_get::<_, i64>(2)?.unsigned_abs(),
                value: row.try_get::<_, Vec<u8>>(3)?.into(),
                waiters: row.try_get::<_, i64>(4)? as u32,
            };
            Ok((String::from_utf8_lossy(row.try_get(0)?).into(), info))
        };
        rows.iter().map(holder).collect()
    }
}

impl Store for Connection {
    type Target = Target;
    /// Its place, and the turns that have come since just before it claimed.
    type Place = (i64, broadcast::Receiver<i64>);

    const NAME: &str = "PostgreSQL";
    const MAX_CLAIMS: usize = 10_000;
    const MAX_IN_FLIGHT: usize = 2;

    async fn connect(target: &Target) -> Result<Self, Failure> {
        let at = |error| Failure::from(error).at(target);
        let (client, task) = target.config.connect(target.tls.clone()).await.map_err(at)?;
        let task = Mutex::new(JoinSet::from_iter([task]));
        client.batch_execute(Postgres::TABLES).await.map_err(at)?;
        Ok(Self { target: target.clone(), client: Mutex::new(client), task, hints: Hints::new() })
    }

    fn address(&self) -> &str {
        &self.target.address
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        let mut task = self.task.lock().await;
        tokio::select! {
            ended = task.join_next() => match ended {
                Some(Ok(Err(error))) => Err(error.into()),
                _ => Err(Failure::broken("the connection was closed")),
            },
            failed = self.poll_turns() => failed,
            never = self.listen() => Ok(never),
        }
    }

    /// This also clears away the sessions of nodes that have crashed.
    async fn ping(&self) -> Result<(), Failure> {
        self.query(SWEEP, &[]).await.map(drop)
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        self.query(OPEN, &[(&session, Type::INT8), (&lease.as_secs_f64(), Type::FLOAT8)]).await?;
        Ok(lease)
    }

    async fn renew(
        &self,
        session: SessionId,
        lease: Duration,
        held: &[Arc<Claim>],
    ) -> Result<Option<Vec<u64>>, Failure> {
        let seconds = lease.as_secs_f64();
        let rows = self.query(RENEW, &[(&session, Type::INT8), (&seconds, Type::FLOAT8)]).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let kept: HashSet<i64> = HashSet::from_iter(row.try_get::<_, Vec<i64>>(0)?);
        let numbers = held.iter().map(|claim| claim.number);
        Ok(Some(numbers.filter(|&number| !kept.contains(&(number as i64))).collect()))
    }

    async fn close(&self, session: SessionId) -> Result<(), Failure> {
        self.query(CLOSE, &[(&session, Type::INT8), self.cluster()]).await.map(drop)
    }

    async fn claim(
        &self,
        session: SessionId,
        _: Duration,
        claim: &Claim,
        floor: u64,
    ) -> Result<Standing<Self::Place>, Failure> {
        let turns = self.hints.turns.subscribe();
        let parameters: [Parameter<'_>; 8] = [
            (&session, Type::INT8),
            (&(claim.number as i64), Type::INT8),
            self.cluster(),
            (&claim.key.as_bytes(), Type::BYTEA),
            (&&*claim.holder, Type::TEXT),
            (&&*claim.value, Type::BYTEA),
            (&claim.wait, Type::BOOL),
            (&(floor as i64), Type::INT8),
        ];
        let sql = "SELECT * FROM hustings_claim($1, $2, $3, $4, $5, $6, $7, $8)";
        let rows = self.query(sql, &parameters).await?;
        let row = rows.first().ok_or_else(|| Failure::broken("a claim got no row"))?;
        let (place, token): (_, Option<i64>) = (row.try_get(0)?, row.try_get(1)?);
        Ok(match (place, token, row.try_get::<_, Option<&str>>(2)?) {
            (_, Some(token), _) => Standing::Holds(token.unsigned_abs()),
            (Some(place), ..) => Standing::Waits((place, turns)),
            (.., Some(first)) => Standing::Busy(first.into()),
            _ => Standing::NoSession,
        })
    }

    async fn wait(
        &self,
        _: SessionId,
        _: &Claim,
        (place, mut turns): Self::Place,
    ) -> Result<Option<u64>, Failure> {
        // A turn that is missed by lagging comes again with the next poll.
        let turn = async { while turns.recv().await != Ok(place) {} };
        let _ = timeout(LONGEST_WAIT, turn).await;
        Ok(None)
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        let parameters: [Parameter<'_>; 4] = [
            (&session, Type::INT8),
            (&(claim.number as i64), Type::INT8),
            self.cluster(),
            (&claim.key.as_bytes(), Type::BYTEA),
        ];
        self.query("SELECT hustings_release($1, $2, $3, $4)", &parameters).await.map(drop)
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        let (mut told, first_byte) = (None, prefix.bytes().next());
        loop {
            let (mut changes, began) = (self.hints.changes.subscribe(), Instant::now());
            tell_all(self.holders(prefix).await?, &mut told, tell);
            // However much changes, a watch leaves most of the connection to others.
            sleep((4 * began.elapsed()).min(Duration::from_secs(1))).await;
            let is_other = |byte| byte != 0 && first_byte.is_some_and(|first| first != byte);
            let change = async { while changes.recv().await.is_ok_and(is_other) {} };
            let _ = timeout(2 * self.hints.poll_interval(), change).await;
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.as_db_error() {
            Some(error) if REFUSALS.contains(error.code()) => Self::refusal(error.message()),
            Some(error) => Self::broken(error.message()),
            None => Self::broken(root_cause(&error)),
        }
    }
}

/// After any other error, the next connection may reach a new primary, or make the tables again.
const REFUSALS: &[SqlState] = &[
    SqlState::INSUFFICIENT_PRIVILEGE,
    SqlState::T_R_DEADLOCK_DETECTED,
    SqlState::T_R_SERIALIZATION_FAILURE,
    SqlState::UNIQUE_VIOLATION,
];
