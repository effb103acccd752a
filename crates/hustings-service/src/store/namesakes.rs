//! Finding another running node with this one's name, where there are no links to tell.
//!
//! Each run of a node holds a key of its own under its name. Another key there may only be left by
//! a run that crashed. But one that was granted after ours belongs to a node that ran while we did.
//! We then take our key again, so that the other node learns the same of us.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Key, WatchUpdate};
use tokio::sync::{Notify, SetOnce, watch};
use tokio::time::timeout;

use super::call::{Context, Ending};
use super::seam::Store;
use super::session::Caller;
use crate::io::StoreReport;
use crate::key_space;

/// A namesake's key is gone for a moment when it is taken again.
const GAP: Duration = Duration::from_secs(2);

/// Reports on namesakes until `stop`, and then releases this run's key.
pub(super) async fn look_out<S: Store>(context: &Context<S>, stop: &SetOnce<()>) {
    let prefix = key_space::runs(&context.name);
    let own = Key::from(format!("{prefix}{:x}", rand::random::<u64>()));
    let (newcomer, has_namesake) = (Notify::new(), watch::Sender::new(false));
    let (mut tokens, mut namesakes) = (BTreeMap::new(), BTreeSet::new());
    let watch = context.serve_watch(&prefix, |update| match update {
        WatchUpdate::Reset => tokens.clear(),
        WatchUpdate::Key(key, Some(info)) => _ = tokens.insert(key, info.token),
        WatchUpdate::Key(key, None) => _ = tokens.remove(&key),
        WatchUpdate::UpToDate => {
            for (key, token) in &tokens {
                let is_later = tokens.get(&own).is_some_and(|ours| (token, key) > (ours, &own));
                if is_later && namesakes.insert(key.clone()) {
                    newcomer.notify_one();
                }
            }
            has_namesake.send_replace(tokens.keys().any(|key| namesakes.contains(key)));
        }
    });
    tokio::select! {
        biased;
        () = hold(context, &own, &newcomer, stop) => {}
        never = watch => match never {},
        never = report(context, has_namesake.subscribe()) => match never {},
    }
}

/// Takes `key` in each session, and once more for each newcomer.
async fn hold<S: Store>(context: &Context<S>, key: &Key, newcomer: &Notify, stop: &SetOnce<()>) {
    while !stop.initialized() {
        let (claim, ending) =
            (context.new_claim(key.clone(), Bytes::new(), true), Ending::default());
        let end = async {
            tokio::select! {
                _ = stop.wait() => {}
                () = newcomer.notified() => {}
            }
            let _ = ending.asked.set(());
            ending.done.wait().await;
        };
        tokio::select! {
            biased;
            () = end => {}
            () = context.serve_claim(Caller::Presence, claim, &ending) => {}
        }
    }
}

async fn report<S>(context: &Context<S>, mut has_namesake: watch::Receiver<bool>) -> Infallible {
    loop {
        let _ = has_namesake.wait_for(|&has| has).await;
        let _ = context.reports.send(StoreReport::Namesake(true));
        loop {
            let _ = has_namesake.wait_for(|&has| !has).await;
            if timeout(GAP, has_namesake.wait_for(|&has| has)).await.is_err() {
                break;
            }
        }
        let _ = context.reports.send(StoreReport::Namesake(false));
    }
}
