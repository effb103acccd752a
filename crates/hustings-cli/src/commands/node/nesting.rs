//! The keys held by the `hustings` commands under which this process runs. They are not released
//! until this process ends, so waiting for one of them would deadlock.

use std::future::pending;

use hustings::service::Node;
use serde::{Deserialize, Serialize};

/// A list of `Grant`s as JSON, which each `hustings lock` or `hustings node --key` adds to.
const VARIABLE: &str = "HUSTINGS_ENCLOSING_KEYS";

#[derive(Serialize, Deserialize)]
struct Grant {
    key: String,
    holder: String,
    token: u64,
    /// How many others may hold the key beside it.
    #[serde(default)]
    others: usize,
}

/// How many others a holder with this `limit` allows. With none it shares the key.
fn others(limit: Option<usize>) -> usize {
    limit.map_or(usize::MAX, |limit| limit.saturating_sub(1))
}

/// The variable for a command that `node` runs under `keys`, each of which has its token.
pub(crate) fn variable<'a>(
    node: &Node,
    keys: impl IntoIterator<Item = (&'a str, u64)>,
    limit: Option<usize>,
) -> (&'static str, String) {
    let (mut grants, others) = (enclosing(), others(limit));
    let grant = |(key, token): (&str, u64)| Grant {
        key: key.into(),
        holder: node.name().into(),
        token,
        others,
    };
    grants.extend(keys.into_iter().map(grant));
    (VARIABLE, serde_json::to_string(&grants).expect("strings and numbers are valid JSON"))
}

/// Resolves, with a key and its holder's name, only if the commands that this process is part of leave
/// it no room to hold one of `keys`.
///
/// The variable alone does not prove that. It may speak of another cluster, or have outlived the
/// grant, as in a terminal multiplexer. So the cluster is asked whether those very grants stand.
pub(crate) async fn held_by_caller(
    node: &Node,
    keys: &[String],
    limit: Option<usize>,
) -> (String, String) {
    let enclosing = enclosing();
    for key in keys.iter().filter(|&key| enclosing.iter().any(|grant| grant.key == *key)) {
        let Ok(held) = node.watch_keys(key).await.map(|watch| watch.current()) else { continue };
        let stands = |it: &&Grant| {
            it.key == *key
                && held
                    .holders(key)
                    .any(|held| (held.holder(), held.token()) == (&it.holder, it.token))
        };
        let standing = Vec::from_iter(enclosing.iter().filter(stands));
        if standing.len() > standing.iter().map(|it| it.others).fold(others(limit), usize::min) {
            return (key.clone(), standing[0].holder.clone());
        }
    }
    pending().await
}

fn enclosing() -> Vec<Grant> {
    let list = std::env::var(VARIABLE).unwrap_or_default();
    serde_json::from_str(&list).unwrap_or_default()
}
