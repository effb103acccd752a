//! What a promise is judged on.

use std::fmt::Display;

use hustings_core::NodeId;
use hustings_topology::Network;

use crate::{Cause, Findings, Standing};

/// The network, and how each of its nodes stands.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) network: &'a Network,
    pub(crate) standings: &'a [Standing],
    /// Whether nothing more will happen. Until then, only what cannot be put right counts.
    pub(crate) ended: bool,
}

impl<'a> Scene<'a> {
    /// Every node: index, id and standing.
    pub(crate) fn nodes(self) -> impl Iterator<Item = (usize, NodeId, &'a Standing)> + Clone {
        let nodes = self.network.ids().iter().zip(self.standings).enumerate();
        nodes.map(|(node, (&id, standing))| (node, id, standing))
    }

    /// The nodes that are not down.
    pub(crate) fn survivors(self) -> impl Iterator<Item = (usize, NodeId, &'a Standing)> + Clone {
        self.nodes().filter(|node| !node.2.crashed)
    }

    /// Names the nodes that are `such`, if there are any.
    pub(crate) fn named(self, such: impl Fn(&Standing) -> bool) -> Option<String> {
        let mut nodes = self.nodes().filter(|node| such(node.2)).peekable();
        nodes.peek()?;
        Some(listed("node", nodes.map(|node| self.network.name(node.0))))
    }

    /// Whether every survivor has `done` its part. If not, and none ever will, that is a stall,
    /// which says that they `failed`.
    pub(crate) fn all_have(
        self,
        done: impl Fn(&Standing) -> bool,
        cause: Cause,
        failed: &str,
        findings: &mut Findings,
    ) -> bool {
        let owes = |standing: &Standing| !standing.crashed && !done(standing);
        if self.ended {
            for (restarted, when) in [(false, ""), (true, " after restarting")] {
                let nodes =
                    self.named(|standing| owes(standing) && standing.restarted == restarted);
                findings.stall(cause, nodes.map(|nodes| format!("{nodes} {failed}{when}")));
            }
        }
        !self.standings.iter().any(owes)
    }
}

/// Names a few of `items` and counts the rest: `nodes 1, 2 and 3`.
pub(crate) fn listed<T: Display>(noun: &str, items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 if shown.len() < 2 => return format!("{noun} {}", shown.concat()),
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    format!("{noun}s {} and {last}", shown.join(", "))
}
