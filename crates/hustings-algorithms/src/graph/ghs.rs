//! Gallager, Humblet and Spira: the minimum spanning tree, and a leader with it.
//!
//! **Assumes** a connected graph, FIFO links, and distinct link weights that both ends know.
//! Equal weights are ordered by the ids at their ends.
//!
//! **Idea.** Each node begins as a *fragment* of level 0. A fragment finds its lightest outgoing
//! link and connects over it. Two of equal level that choose the same link merge into one of the
//! next level, named by that link, its *core*; one of lower level is simply absorbed. A level takes
//! twice the nodes of the one before, so there are at most lg n. Reports carry the highest id seen,
//! and when no outgoing link is left, the two ends of the core announce it.
//!
//! **Cost.** At most 2e + 5n lg n messages, which is optimal in order, and n - 2 to announce.
//!
//! ```
//! use hustings::Run;
//! use hustings::algorithms::Ghs;
//!
//! let report = Run::new(Ghs).topology("complete:10".parse()?).inline()?;
//! assert!(report.is_ok(), "the collector has compared the tree with Kruskal's");
//! assert_eq!(report.leader, Some(10));
//! # Ok::<(), hustings::Error>(())
//! ```

use std::cmp::Reverse;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, LinkKey, LinkKeys, NodeId, Outcome, Port, Promise,
    Protocol, Quantity, Spec, Winner,
};

use crate::then::Spanning;

/// The [algorithm](self) of Gallager, Humblet and Spira.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ghs;

/// The weight of the lightest outgoing link of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
pub enum Weight {
    /// There is one, with this key.
    Finite(LinkKey),
    /// There is none.
    Infinite,
}

/// A fragment, as its nodes know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Fragment {
    level: u8,
    /// A lone node has no core.
    core: Weight,
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Message {
    /// A fragment of this level wants to join over this link.
    Connect(u8),
    /// You now belong to this fragment; if `true`, help it search.
    Initiate(Fragment, bool),
    /// Does this link leave my fragment?
    Test(Fragment),
    /// It does.
    Accept,
    /// It does not.
    Reject,
    /// The lightest outgoing link of my subtree, and its highest id.
    Report(Weight, NodeId),
    /// Connect over the link that you reported.
    ChangeRoot,
    /// The result.
    Announce(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Connect(_) => "connect",
            Self::Initiate(..) => "initiate",
            Self::Test(_) => "test",
            Self::Accept => "accept",
            Self::Reject => "reject",
            Self::Report(..) => "report",
            Self::ChangeRoot => "change-root",
            Self::Announce(_) => "announce",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Role {
    Basic,
    Branch,
    Rejected,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Node {
    keys: Box<[LinkKey]>,
    roles: Box<[Role]>,
    /// The ports that may still be basic, the lightest last.
    untried: Vec<Port>,
    awake: bool,
    fragment: Fragment,
    parent: Option<Port>,
    finding: bool,
    testing: Option<Port>,
    reports_awaited: u32,
    best: Weight,
    best_port: Option<Port>,
    /// The highest id known here.
    top: NodeId,
    /// The port of the last `Connect` sent.
    connected: Option<Port>,
    deferred: Vec<(Port, Message)>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.awake = true;
        match self.lightest_basic() {
            Some(port) => self.connect(port, cx),
            None => self.announce(self.top, cx),
        }
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        if !self.awake {
            self.start(cx);
        }
        let mut before = self.awaited_by_deferred();
        self.handle(port, message, cx);
        while before != self.awaited_by_deferred() {
            before = self.awaited_by_deferred();
            for (port, message) in std::mem::take(&mut self.deferred) {
                self.handle(port, message, cx);
            }
        }
    }
}

impl Node {
    fn handle(&mut self, port: Port, message: Message, cx: Cx) {
        let (level, role) = (self.fragment.level, self.roles[port.index()]);
        let from_parent = Some(port) == self.parent;
        match message {
            Message::Connect(theirs) if theirs < level => {
                self.roles[port.index()] = Role::Branch;
                self.enlist(port, cx);
            }
            Message::Connect(_) if role == Role::Basic => self.deferred.push((port, message)),
            Message::Connect(_) => {
                let merged = Fragment { level: level + 1, core: self.weight(port) };
                cx.send(port, Message::Initiate(merged, true));
            }

            Message::Initiate(fragment, finding) => self.initiate(port, fragment, finding, cx),

            Message::Test(theirs) if theirs.level > level => self.deferred.push((port, message)),
            Message::Test(theirs) if theirs != self.fragment => cx.send(port, Message::Accept),
            Message::Test(_) if Some(port) != self.testing => {
                self.reject(port);
                cx.send(port, Message::Reject);
            }
            // When two tests cross within a fragment, each serves as the answer to the other.
            Message::Test(_) | Message::Reject => {
                self.reject(port);
                self.search(cx);
            }
            Message::Accept => {
                self.testing = None;
                self.compete(self.weight(port), port, cx);
            }

            Message::Report(weight, top) if !from_parent => {
                self.top = self.top.max(top);
                // Where links reorder one can come unbidden: no build may panic on it.
                self.reports_awaited = self.reports_awaited.saturating_sub(1);
                self.compete(weight, port, cx);
            }
            // The other reports come from the far end of the core.
            Message::Report(..) if self.finding => self.deferred.push((port, message)),
            Message::Report(weight, _) if weight > self.best => self.change_root(cx),
            Message::Report(Weight::Infinite, top) => self.announce(self.top.max(top), cx),
            Message::Report(..) => {}

            Message::ChangeRoot => self.change_root(cx),
            Message::Announce(leader) => self.announce(leader, cx),
        }
    }

    /// All that a deferred message can be waiting for. The level alone is not enough.
    fn awaited_by_deferred(&self) -> (u8, bool, Option<Port>) {
        (self.fragment.level, self.finding, self.connected)
    }

    fn initiate(&mut self, parent: Port, fragment: Fragment, finding: bool, cx: Cx) {
        (self.parent, self.fragment, self.finding) = (Some(parent), fragment, finding);
        (self.best, self.best_port) = (Weight::Infinite, None);
        for port in cx.ports() {
            if self.is_child(port) {
                self.enlist(port, cx);
            }
        }
        if finding {
            self.search(cx);
        }
    }

    fn enlist(&mut self, child: Port, cx: Cx) {
        cx.send(child, Message::Initiate(self.fragment, self.finding));
        self.reports_awaited += u32::from(self.finding);
    }

    fn search(&mut self, cx: Cx) {
        self.testing = self.lightest_basic();
        match self.testing {
            Some(port) => cx.send(port, Message::Test(self.fragment)),
            None => self.report_if_done(cx),
        }
    }

    fn compete(&mut self, weight: Weight, port: Port, cx: Cx) {
        if weight < self.best {
            (self.best, self.best_port) = (weight, Some(port));
        }
        self.report_if_done(cx);
    }

    fn report_if_done(&mut self, cx: Cx) {
        if self.reports_awaited == 0 && self.testing.is_none() {
            self.finding = false;
            cx.send_each(self.parent, Message::Report(self.best, self.top));
        }
    }

    fn change_root(&mut self, cx: Cx) {
        let port = self.best_port.expect("the root moves towards an outgoing link");
        match self.roles[port.index()] {
            Role::Branch => cx.send(port, Message::ChangeRoot),
            _ => self.connect(port, cx),
        }
    }

    fn connect(&mut self, port: Port, cx: Cx) {
        self.roles[port.index()] = Role::Branch;
        self.connected = Some(port);
        cx.send(port, Message::Connect(self.fragment.level));
    }

    fn announce(&self, leader: NodeId, cx: Cx) {
        cx.send_each(cx.ports().filter(|&port| self.is_child(port)), Message::Announce(leader));
        cx.report(Outcome::Measure("level", self.fragment.level.into()));
        cx.report(Outcome::Measure("backlog", self.deferred.len() as u64));
        cx.report(Outcome::Parent(self.parent));
        cx.decide(leader);
    }

    fn reject(&mut self, port: Port) {
        if self.roles[port.index()] == Role::Basic {
            self.roles[port.index()] = Role::Rejected;
        }
    }

    fn lightest_basic(&mut self) -> Option<Port> {
        while self.untried.pop_if(|port| self.roles[port.index()] != Role::Basic).is_some() {}
        self.untried.last().copied()
    }

    fn is_child(&self, port: Port) -> bool {
        self.roles[port.index()] == Role::Branch && Some(port) != self.parent
    }

    fn weight(&self, port: Port) -> Weight {
        Weight::Finite(self.keys[port.index()])
    }
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        let ports = Port::all(self.roles.len());
        ports.filter(|port| self.roles[port.index()] == Role::Branch).collect()
    }
}

impl Algorithm for Ghs {
    type Knows = (NodeId, LinkKeys);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("ghs")
            .family(Family::Graph)
            .summary("Fragments merge over their lightest links into the minimum spanning tree")
            .fifo()
            .optional_kinds(&["announce"])
            .promise(Promise::Leader(Winner::Highest))
            .promise(Promise::MinimumSpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2e + 5n lg n + n - 2")
            .time("O(n²), or O(n log n) if all start")
    }

    fn node(&self, (id, LinkKeys(keys)): Self::Knows) -> Node {
        let mut untried: Vec<Port> = Port::all(keys.len()).collect();
        untried.sort_unstable_by_key(|port| Reverse(keys[port.index()]));
        Node {
            roles: vec![Role::Basic; keys.len()].into(),
            keys: keys.into(),
            untried,
            awake: false,
            fragment: Fragment { level: 0, core: Weight::Infinite },
            parent: None,
            finding: false,
            testing: None,
            reports_awaited: 0,
            best: Weight::Infinite,
            best_port: None,
            top: id,
            connected: None,
            deferred: Vec::new(),
        }
    }

    fn bounds(&self, &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        let (levels, announcements) = (u64::from(n.ilog2()), n.saturating_sub(2));
        vec![
            Quantity::Messages.at_most(2 * e + 5 * n * levels + announcements),
            Quantity::Kind("announce").exactly(announcements),
            Quantity::Peak("level").at_most(levels),
            Quantity::Peak("backlog").exactly(0_u64),
        ]
    }
}
