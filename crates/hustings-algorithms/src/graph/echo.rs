//! The algorithm `echo`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Outcome, Port, Promise, Protocol,
    Quantity, Spec, Starters, Winner,
};

use super::wave::Wave;
use crate::then::Spanning;

/// The echo of Chang and of Segall: a spanning tree from one root.
///
/// **Assumes** a connected graph and exactly one initiator. Links may reorder.
///
/// **Idea.** The root floods the graph with explorers. Each node takes the sender of its first as
/// its parent, and echoes to it once every other neighbour has been heard. When the root has heard
/// all of its own, the tree is complete. Explorers carry the root's id, so nothing is announced.
///
/// **Cost.** Exactly one message each way on each link: 2e, of which n - 1 are echoes.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::Echo;
///
/// let report = Run::new(Echo).topology("random:20,50".parse()?).inline()?;
/// assert_eq!(report.messages.total, 100);
/// assert_eq!(report.tree.unwrap().edges.len(), 19);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Echo;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The wave of this root, spreading.
    Explore(NodeId),
    /// The sender is a child, and its subtree is complete.
    Echo,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(_) => "explore",
            Self::Echo => "echo",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Explore(id) => Some(Gist::Id(id)),
            Self::Echo => None,
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The node's own id, until an explorer brings the root's.
    root: NodeId,
    wave: Option<Wave>,
}

impl Node {
    fn join(&mut self, root: NodeId, parent: Option<Port>, cx: &mut Context<'_, Message>) {
        self.root = root;
        cx.mark(Mark::Group(Some(root.0)));
        self.wave = Some(Wave::spread(parent, |_| Message::Explore(root), cx));
    }

    fn finish_if_complete(&self, cx: &mut Context<'_, Message>) {
        if let Some(wave) = self.wave.as_ref().filter(|wave| wave.is_complete()) {
            cx.send_each(wave.parent(), Message::Echo);
            cx.report(Outcome::Parent(wave.parent()));
            cx.decide(self.root);
        }
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        cx.say(|_| "opens the wave");
        self.join(self.root, None, cx);
        self.finish_if_complete(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match (message, &mut self.wave) {
            (Message::Explore(root), None) => self.join(root, Some(port), cx),
            (Message::Explore(_), Some(wave)) => wave.crossed(cx),
            (Message::Echo, Some(wave)) => wave.echoed(port, cx),
            (Message::Echo, None) => unreachable!("an echo answers an explorer"),
        }
        self.finish_if_complete(cx);
    }
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        self.wave.as_ref().map(Wave::branches).unwrap_or_default()
    }
}

impl Algorithm for Echo {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("echo")
            .family(Family::Graph)
            .summary("One root floods the graph, and the echoes build a spanning tree")
            .starters(Starters::Exactly(1))
            .promise(Promise::Leader(Winner::AnyInitiator))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2e")
            .time("2n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { root: id, wave: None }
    }

    fn bounds(&self, &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.exactly(2 * e),
            Quantity::Kind("echo").exactly(n - 1),
            Quantity::TimeFromFirstStart.at_most(2 * n),
        ]
    }
}
