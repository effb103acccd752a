//! The algorithm `echo-adoption`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, LinkState, Mark, NodeId, Outcome, Port,
    Promise, Protocol, Quantity, Spec, Winner,
};

use crate::then::Spanning;
use crate::words;

/// Echo with adoption, after an idea of Mattern's: the stronger wave takes over the weaker's work.
///
/// **Assumes** a connected graph with distinct ids. Links may reorder.
///
/// **Idea.** Under [extinction](crate::EchoExtinction) a conquered node begins again. Here it
/// keeps its subtree and its unanswered explorers, and passes the stronger tag only to its former
/// parent, which turns the path to the old root round. Echoes need no tag: every loser sends just
/// one. A link is settled by an echo, or by equal tags in both directions.
///
/// **Cost.** Tags on a link only rise until one last message settles it, so from 2e to (k + 1)e
/// messages, and n - 1 to announce. With one initiator this is the plain [echo](crate::Echo).
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::EchoAdoption;
///
/// let report = Run::new(EchoAdoption).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!((report.leader, report.messages.of_kind("echo")), (Some(16), 15));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct EchoAdoption;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The highest tag that the sender knows.
    Explore(NodeId),
    /// The sender is a child, and its subtree is complete.
    Echo,
    /// The result. A loser's tag need not be the winner's, so it must be told.
    Announce(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(_) => "explore",
            Self::Echo => "echo",
            Self::Announce(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Explore(id) | Self::Announce(id) => Some(Gist::Id(id)),
            Self::Echo => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Link {
    /// An explorer with this tag awaits its answer.
    Open(NodeId),
    /// It leads to the parent.
    Parent,
    Child,
    /// It closes a cycle.
    Spare,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The node's own id, until it joins another's wave.
    tag: NodeId,
    parent: Option<Port>,
    /// Empty while the node sleeps.
    links: Vec<Link>,
    open: usize,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        words::stands(self.tag, cx);
        self.wake(self.tag, None, cx);
        self.finish_if_complete(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match (message, self.links.get(port.index())) {
            (Message::Explore(tag), None) => {
                cx.say(|w| {
                    format!("joins the wave of {}, with the sender as its parent", w.id(tag))
                });
                self.wake(tag, Some(port), cx);
                cx.mark(Mark::Role("relay"));
            }
            // Equal explorers have crossed. That settles the link even if our tag has risen since.
            (Message::Explore(tag), Some(&Link::Open(sent))) if tag == sent => {
                cx.say(|w| {
                    format!("has sent {} on that link too, so it closes a cycle", w.id(tag))
                });
                self.settle(port, Link::Spare);
            }
            (Message::Explore(tag), Some(&Link::Open(sent))) if tag > sent => {
                self.challenged(port, tag, cx);
            }
            // Our stronger explorer will be answered, or its answer has overtaken this one.
            (Message::Explore(tag), _) => return words::drops(tag, self.tag, cx),
            (Message::Echo, _) => {
                cx.say(|_| "takes the sender as a child");
                self.settle(port, Link::Child);
            }
            (Message::Announce(leader), _) => return self.announce(leader, cx),
        }
        self.finish_if_complete(cx);
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("wave", Some(Gist::Id(self.tag)).filter(|_| !self.links.is_empty())));
        for (port, link) in Port::all(self.links.len()).zip(&self.links) {
            let state = match link {
                Link::Open(_) | Link::Parent => LinkState::Plain,
                Link::Child => LinkState::Branch,
                Link::Spare => LinkState::Rejected,
            };
            mark(Mark::Link(port, state));
        }
    }
}

impl Node {
    fn wake(&mut self, tag: NodeId, parent: Option<Port>, cx: Cx) {
        (self.tag, self.parent) = (tag, parent);
        cx.mark(Mark::Parent(parent));
        cx.mark(Mark::Group(Some(tag.0)));
        self.links = vec![Link::Parent; cx.degree()];
        for port in cx.ports().filter(|&port| Some(port) != parent) {
            self.open += 1;
            self.probe(port, cx);
        }
    }

    /// Answers a `tag` that is higher than the last one sent on `port`.
    fn challenged(&mut self, port: Port, tag: NodeId, cx: Cx) {
        if tag > self.tag {
            cx.say(|w| {
                format!(
                    "keeps its subtree but adopts {}, which is {} {}",
                    w.id(tag),
                    w.above(),
                    w.id(self.tag)
                )
            });
            cx.mark(Mark::Group(Some(tag.0)));
            cx.mark(Mark::Role("relay"));
            self.tag = tag;
            self.settle(port, Link::Parent);
            cx.mark(Mark::Parent(Some(port)));
            if let Some(former) = self.parent.replace(port) {
                self.open += 1;
                self.probe(former, cx);
            }
        } else {
            cx.say(|w| format!("answers {} with its own tag, {}", w.id(tag), w.id(self.tag)));
            self.probe(port, cx);
            if tag == self.tag {
                self.settle(port, Link::Spare);
            }
        }
    }

    fn probe(&mut self, port: Port, cx: Cx) {
        self.links[port.index()] = Link::Open(self.tag);
        cx.send(port, Message::Explore(self.tag));
    }

    fn settle(&mut self, port: Port, link: Link) {
        self.links[port.index()] = link;
        self.open -= 1;
    }

    fn finish_if_complete(&mut self, cx: Cx) {
        match self.parent {
            _ if self.open > 0 => {}
            Some(parent) => {
                cx.say(|_| "has settled every link, and so echoes");
                cx.send(parent, Message::Echo);
            }
            None => self.announce(self.tag, cx),
        }
    }

    fn announce(&mut self, leader: NodeId, cx: Cx) {
        self.tag = leader;
        words::learns(leader, cx);
        cx.mark(Mark::Group(Some(leader.0)));
        cx.send_each(self.children(), Message::Announce(leader));
        cx.report(Outcome::Parent(self.parent));
        cx.decide(leader);
    }

    fn children(&self) -> impl Iterator<Item = Port> {
        Port::all(self.links.len()).filter(|port| self.links[port.index()] == Link::Child)
    }
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        self.children().chain(self.parent).collect()
    }
}

impl Algorithm for EchoAdoption {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("echo-adoption")
            .family(Family::Graph)
            .summary("The higher echo wave takes over the tree that the lower has built")
            .promise(Promise::Leader(Winner::HighestInitiator))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("(k + 1)e + n - 1")
            .time("O(ke)")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { tag: id, parent: None, links: Vec::new(), open: 0 }
    }

    fn bounds(&self, &Facts { n, e, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * e + n - 1, (k + 1) * e + n - 1),
            Quantity::Kind("echo").exactly(n - 1),
            Quantity::Kind("announce").exactly(n - 1),
        ]
    }
}
