//! The algorithm `echo-extinction`.

use std::any::Any;
use std::fmt::Debug;
use std::hash::Hash;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Port, Promise, Protocol,
    Quantity, Spec, Winner,
};

use super::wave::Wave;
use crate::then::Spanning;
use crate::words;

/// Echo with extinction, after Chang and Roberts: the strongest wave drowns the others.
///
/// **Assumes** a connected graph with distinct ids. Links may reorder.
///
/// **Idea.** Each initiator opens an [echo](crate::Echo) wave, tagged with its id. A node belongs
/// to the highest wave that it has seen, and drops the messages of lower ones. So only the highest
/// wave completes, and its root announces down its tree.
///
/// **Cost.** From 2e to 2ek messages, about 2e H(k) on average, and n - 1 to announce.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::EchoExtinction;
///
/// let report = Run::new(EchoExtinction).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!(report.leader, Some(16));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct EchoExtinction;

/// What its nodes send. Each message carries the tag of its wave.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message<T = NodeId> {
    /// The wave spreads.
    Explore(T),
    /// The sender is a child, and its subtree is complete.
    Echo(T),
    /// The wave has won.
    Announce(T),
}

impl<T: Clone + Debug + Eq + Hash + Send + 'static> hustings_core::Message for Message<T> {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(_) => "explore",
            Self::Echo(_) => "echo",
            Self::Announce(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Explore(tag) | Self::Echo(tag) | Self::Announce(tag)) = self;
        (tag as &dyn Any).downcast_ref().copied().map(Gist::Id)
    }
}

/// One of its nodes. Tags are ids here, but any total order will do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<T = NodeId> {
    own: Option<T>,
    current: Option<(T, Wave)>,
    decided: bool,
}

impl<T: Clone + Ord> Node<T> {
    /// A node that will stand with the tag `own` if it is started. Without one it only relays.
    pub fn new(own: Option<T>) -> Self {
        Self { own, current: None, decided: false }
    }

    /// Opens the node's own wave. Call this before any message reaches the node.
    pub fn start(&mut self, cx: &mut Context<'_, Message<T>>) {
        if let Some(own) = self.own.take() {
            self.join(own, None, cx);
            self.finish_if_complete(cx);
        }
    }

    /// Handles a message that arrived on `port`.
    pub fn receive(&mut self, port: Port, message: Message<T>, cx: &mut Context<'_, Message<T>>) {
        match (message, &mut self.current) {
            (Message::Explore(tag), Some((current, wave))) if tag == *current => wave.crossed(cx),
            (Message::Explore(tag), Some((current, _))) if tag < *current => {
                return cx.say(|_| "drops the explorer, since its own wave is stronger");
            }
            (Message::Explore(tag), _) => self.join(tag, Some(port), cx),
            (Message::Echo(tag), Some((current, wave))) if tag == *current => wave.echoed(port, cx),
            (Message::Echo(_), _) => {
                return cx.say(|_| "drops the echo of a wave that has died here");
            }
            (Message::Announce(_), _) => return self.announce(cx),
        }
        self.finish_if_complete(cx);
    }

    /// The winning tag, once it is known here.
    pub fn leader(&self) -> Option<&T> {
        self.current.as_ref().filter(|_| self.decided).map(|(tag, _)| tag)
    }

    /// The port towards the root of the node's present wave.
    pub fn parent(&self) -> Option<Port> {
        self.current.as_ref()?.1.parent()
    }

    /// The ports that have echoed in that wave.
    pub fn children(&self) -> &[Port] {
        self.current.as_ref().map_or(&[], |(_, wave)| wave.children())
    }

    fn join(&mut self, tag: T, parent: Option<Port>, cx: &mut Context<'_, Message<T>>) {
        let wave = Wave::spread(parent, |_| Message::Explore(tag.clone()), cx);
        self.current = Some((tag, wave));
    }

    fn finish_if_complete(&mut self, cx: &mut Context<'_, Message<T>>) {
        if let Some((tag, wave)) = self.current.as_ref().filter(|(_, wave)| wave.is_complete()) {
            match wave.parent() {
                Some(parent) => cx.send(parent, Message::Echo(tag.clone())),
                None => self.announce(cx),
            }
        }
    }

    fn announce(&mut self, cx: &mut Context<'_, Message<T>>) {
        if let Some((tag, wave)) = &self.current {
            self.decided = true;
            wave.announce(Message::Announce(tag.clone()), cx);
        }
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.own.into_iter().for_each(|id| words::stands(id, cx));
        Node::start(self, cx);
        self.conclude(false, cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        let knew = self.decided;
        if let Message::Explore(tag) | Message::Echo(tag) = message {
            cx.say(|w| match self.current {
                Some((own, _)) if own != tag => {
                    format!("meets the wave of {} while in that of {}", w.id(tag), w.id(own))
                }
                _ => format!("hears from the wave of {}", w.id(tag)),
            });
        }
        Node::receive(self, port, message, cx);
        self.conclude(knew, cx);
    }
}

impl Node {
    /// Shows the node's wave, and reports the leader unless the node `knew` it before this step.
    fn conclude(&self, knew: bool, cx: &mut Context<'_, Message>) {
        cx.mark(Mark::Group(self.current.as_ref().map(|(tag, _)| tag.0)));
        cx.mark(Mark::Fact("wave", self.current.as_ref().map(|&(tag, _)| Gist::Id(tag))));
        if self.parent().is_some() {
            cx.mark(Mark::Role("relay"));
        }
        if !knew && let Some(&leader) = self.leader() {
            words::learns(leader, cx);
            cx.decide(leader);
        }
    }
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        self.current.as_ref().map(|(_, wave)| wave.branches()).unwrap_or_default()
    }
}

impl Algorithm for EchoExtinction {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("echo-extinction")
            .family(Family::Graph)
            .summary("Every initiator opens an echo wave, and the highest drowns the others")
            .promise(Promise::Leader(Winner::HighestInitiator))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2ek + n - 1")
            .time("3n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node::new(Some(id))
    }

    fn bounds(&self, &Facts { n, e, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * e + n - 1, 2 * e * k + n - 1),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromLastStart.at_most(3 * n),
        ]
    }
}
