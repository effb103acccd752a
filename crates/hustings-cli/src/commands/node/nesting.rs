//! The keys under which this process itself runs. To wait for one of them would be to wait for ever.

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
}

/// The variable for a command that `node` runs under `key`.
pub(super) fn variable(node: &Node, key: &str, token: u64) -> (String, String) {
    let mut grants = enclosing();
    grants.push(Grant { key: key.into(), holder: node.name().into(), token });
    (VARIABLE.into(), serde_json::to_string(&grants).expect("strings and numbers are valid JSON"))
}

/// Resolves, with the holder's name, only if this process is part of the command that holds `key`.
///
/// The variable alone does not prove that. It may speak of another cluster, or have outlived the
/// grant, as in a terminal multiplexer. So the cluster is asked whether that very grant stands.
pub(crate) async fn held_by_caller(node: &Node, key: &str) -> String {
    let mut grants = enclosing();
    grants.retain(|grant| grant.key == key);
    if !grants.is_empty()
        && let Ok(watch) = node.watch_keys(key).await
        && let Some(held) = watch.current().get(key)
        && grants.iter().any(|it| it.holder == held.holder() && it.token == held.token())
    {
        return held.holder().into();
    }
    pending().await
}

fn enclosing() -> Vec<Grant> {
    let list = std::env::var(VARIABLE).unwrap_or_default();
    serde_json::from_str(&list).unwrap_or_default()
}
