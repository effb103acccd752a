//! One node's part in an echo wave.
//!
//! A node explores every port but its parent's, and awaits one answer on each: an echo from a
//! child, or an explorer of the same wave from any other neighbour.

use hustings_core::{Context, LinkState, Mark, Outcome, Port};

use crate::words;

/// So many children are kept in order as they come, so that the checker finds equal states equal.
/// More are sorted once, at the end, so that an echo costs no more at a hub than elsewhere.
const KEPT_IN_ORDER: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wave {
    parent: Option<Port>,
    children: Vec<Port>,
    awaited: usize,
}

impl Wave {
    /// Joins the wave that came from `parent`, or with none opens one.
    pub(crate) fn spread<M>(
        parent: Option<Port>,
        mut explore: impl FnMut(Port) -> M,
        cx: &mut Context<'_, M>,
    ) -> Self {
        let mut awaited = 0;
        for port in cx.ports().filter(|&port| Some(port) != parent) {
            cx.send(port, explore(port));
            awaited += 1;
        }
        cx.say(|_| match (parent, words::counted(awaited, "link")) {
            (None, links) => format!("explores {links}"),
            (Some(_), _) if awaited == 0 => {
                "takes the sender as its parent, and has no other link".to_owned()
            }
            (Some(_), links) => format!("takes the sender as its parent, and explores {links}"),
        });
        let wave = Self { parent, children: Vec::new(), awaited };
        wave.show(cx);
        wave
    }

    /// An explorer has crossed ours, so that link closes a cycle.
    pub(crate) fn crossed<M>(&mut self, cx: &mut Context<'_, M>) {
        cx.say(|_| "is in that wave already, so the link closes a cycle");
        self.answered(cx);
    }

    /// A child has echoed.
    pub(crate) fn echoed<M>(&mut self, child: Port, cx: &mut Context<'_, M>) {
        cx.say(|_| "takes the sender as a child");
        self.children.push(child);
        self.answered(cx);
    }

    fn answered<M>(&mut self, cx: &mut Context<'_, M>) {
        // A faulty neighbour may answer twice, which must not bring a service down.
        self.awaited = self.awaited.saturating_sub(1);
        cx.say(|_| match (self.awaited, self.parent) {
            (0, Some(_)) => "has heard every neighbour, and so echoes".to_owned(),
            (0, None) => "has heard every neighbour, so its wave is complete".to_owned(),
            (awaited, _) => format!("awaits {}", words::counted(awaited, "more answer")),
        });
        if self.is_complete() || self.children.len() <= KEPT_IN_ORDER {
            self.children.sort_unstable();
        }
        self.show(cx);
    }

    /// Marks its links. Which of them close cycles is not kept, but follows once all have answered.
    pub(crate) fn show<M>(&self, cx: &mut Context<'_, M>) {
        if !cx.is_watched() {
            return;
        }
        cx.mark(Mark::Parent(self.parent));
        for port in cx.ports() {
            let is_spare = self.is_complete() && Some(port) != self.parent;
            cx.mark(Mark::Link(
                port,
                if is_spare { LinkState::Rejected } else { LinkState::Plain },
            ));
        }
        self.children.iter().for_each(|&child| cx.mark(Mark::Link(child, LinkState::Branch)));
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.awaited == 0
    }

    pub(crate) fn parent(&self) -> Option<Port> {
        self.parent
    }

    pub(crate) fn children(&self) -> &[Port] {
        &self.children
    }

    /// The ports of the parent and the children.
    pub(crate) fn branches(&self) -> Vec<Port> {
        self.children.iter().copied().chain(self.parent).collect()
    }

    /// What an anonymous node decides if this wave's root leads.
    pub(crate) fn role(&self) -> Outcome {
        if self.parent.is_none() { Outcome::Lead } else { Outcome::Follow }
    }

    /// Takes this wave's tree as the final one, and passes the `news` down it.
    pub(crate) fn announce<M: Clone>(&self, news: M, cx: &mut Context<'_, M>) {
        cx.report(Outcome::Parent(self.parent));
        cx.send_each(self.children.iter().copied(), news);
    }
}
