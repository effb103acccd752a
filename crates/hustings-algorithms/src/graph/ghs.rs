//! The algorithm `ghs`.

use std::cmp::Reverse;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, LinkKey, LinkKeys, LinkState, Mark, NodeId,
    Outcome, Port, Promise, Protocol, Quantity, Spec, Winner,
};

use crate::then::Spanning;
use crate::words;

/// Gallager, Humblet and Spira: the minimum spanning tree, and a leader with it.
///
/// **Assumes** a connected graph, FIFO links, and distinct link weights that both ends know.
/// Equal weights are ordered by the ids at their ends.
///
/// **Idea.** Each node begins as a *fragment* of level 0. A fragment finds its lightest outgoing
/// link and connects over it. Two of equal level that choose the same link merge into one of the
/// next level, named by that link, its *core*; one of lower level is simply absorbed. A level takes
/// twice the nodes of the one before, so there are at most lg n. Reports carry the highest id seen,
/// and when no outgoing link is left, the two ends of the core announce it.
///
/// **Rules**, numbered as in the authors' paper. A link is *basic* until it becomes a *branch* or is
/// *rejected*. What cannot be answered yet is put off.
///
/// 1. A node that starts, or that a message wakes, follows rule 2.
/// 2. *Wake up:* send `Connect` over the lightest link.
/// 3. On `Connect`: absorb a lower level; merge if this fragment chose the same link; else put it off.
/// 4. On `Initiate`: take the fragment's level and name, pass them down, and *test* if it is searching.
/// 5. *Test:* send `Test` over the lightest basic link, or with none left *report*.
/// 6. On `Test`: put off a higher level, accept another fragment, and reject this one.
/// 7. On `Accept`: the link leads out, so *report*.
/// 8. On `Reject`: *test* again.
/// 9. *Report:* once the node's own test and all its children are done, send the lightest weight up.
/// 10. On `Report`: from a child, keep the lighter. Across the core, the lighter side *changes root*.
/// 11. *Change root:* go down to the lightest outgoing link, and send `Connect` over it.
/// 12. On `ChangeRoot`: *change root*.
///
/// **Cost.** At most 2e + 5n lg n messages, which is optimal in order, and n - 2 to announce.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::Ghs;
///
/// let report = Run::new(Ghs).topology("complete:10".parse()?).inline()?;
/// assert!(report.is_ok(), "the collector has compared the tree with Kruskal's");
/// assert_eq!(report.leader, Some(10));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Ghs;

/// The weight of the lightest outgoing link of a subtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Weight {
    /// There is one, with this key.
    Finite(LinkKey),
    /// There is none.
    Infinite,
}

impl Weight {
    fn gist(self) -> Option<Gist> {
        match self {
            Self::Finite(key) => Some(Gist::Weight(key)),
            Self::Infinite => None,
        }
    }

    fn way_out(self) -> String {
        match self {
            Self::Finite(_) => format!("a way out of weight {self}"),
            Self::Infinite => "no way out".to_owned(),
        }
    }
}

impl fmt::Display for Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(key) => key.weight().fmt(f),
            Self::Infinite => f.write_str("infinity"),
        }
    }
}

/// A fragment, as its nodes know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fragment {
    level: u8,
    /// A lone node has no core.
    core: Weight,
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Announce(id) => Some(Gist::Id(id)),
            Self::Report(weight, _) => Some(weight.gist().unwrap_or(Gist::Words("none"))),
            _ => None,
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

    /// Rule 1.
    fn start(&mut self, cx: Cx) {
        self.wake_up(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        if !self.awake {
            self.wake_up(cx);
        }
        let mut before = self.awaited_by_deferred();
        if !self.handle(port, &message, cx) {
            cx.say(|_| match message {
                Message::Connect(_) => "puts off the request to connect, until its fragment chooses that link or rises a level",
                Message::Test(_) => "puts off the test, until its own level is as high",
                _ => "puts off the report from across the core, until its own search ends",
            });
            self.deferred.push((port, message));
        }
        while before != self.awaited_by_deferred() {
            before = self.awaited_by_deferred();
            for (port, message) in std::mem::take(&mut self.deferred) {
                if !self.handle(port, &message, cx) {
                    self.deferred.push((port, message));
                }
            }
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        if !self.awake {
            return;
        }
        let Fragment { level, core } = self.fragment;
        let colour = BuildHasherDefault::<DefaultHasher>::new().hash_one(core);
        mark(Mark::Role(if self.finding { "searching" } else { "waiting" }));
        mark(Mark::Stage("level", level.into()));
        mark(Mark::Group(core.gist().map(|_| colour)));
        mark(Mark::Fact("fragment", core.gist().or(Some(Gist::Words("this node alone")))));
        mark(Mark::Fact("testing", self.testing.map(Gist::Neighbour)));
        mark(Mark::Fact("best way out", self.best.gist()));
        mark(Mark::Parent(self.parent));
        for (port, role) in Port::all(self.roles.len()).zip(&self.roles) {
            let state = match role {
                Role::Basic => LinkState::Plain,
                Role::Branch => LinkState::Branch,
                Role::Rejected => LinkState::Rejected,
            };
            mark(Mark::Link(port, state));
        }
    }
}

impl Node {
    /// Follows the rule for `message`, unless it must be put off, and says whether it did.
    fn handle(&mut self, port: Port, message: &Message, cx: Cx) -> bool {
        let (level, role) = (self.fragment.level, self.roles[port.index()]);
        match *message {
            Message::Connect(theirs) if theirs >= level && role == Role::Basic => return false,
            Message::Test(theirs) if theirs.level > level => return false,
            Message::Report(..) if Some(port) == self.parent && self.finding => return false,

            Message::Connect(theirs) => self.on_connect(port, theirs, cx),
            Message::Initiate(fragment, finding) => self.on_initiate(port, fragment, finding, cx),
            Message::Test(theirs) => self.on_test(port, theirs, cx),
            Message::Accept => self.on_accept(port, cx),
            Message::Reject => self.on_reject(port, cx),
            Message::Report(weight, top) => self.on_report(port, weight, top, cx),
            // Rule 12.
            Message::ChangeRoot => self.change_root(cx),
            Message::Announce(leader) => self.announce(leader, cx),
        }
        true
    }

    /// All that a deferred message can be waiting for. The level alone is not enough.
    fn awaited_by_deferred(&self) -> (u8, bool, Option<Port>) {
        (self.fragment.level, self.finding, self.connected)
    }

    /// Rule 2.
    fn wake_up(&mut self, cx: Cx) {
        cx.say(|_| "wakes up as a fragment of its own");
        self.awake = true;
        match self.lightest_basic() {
            Some(port) => self.connect(port, cx),
            None => self.announce(self.top, cx),
        }
    }

    /// Rule 3.
    fn on_connect(&mut self, port: Port, theirs: u8, cx: Cx) {
        let level = self.fragment.level;
        if theirs < level {
            cx.say(|_| {
                format!("absorbs a fragment of level {theirs} into its own, of level {level}")
            });
            self.roles[port.index()] = Role::Branch;
            self.enlist(port, cx);
        } else {
            let core = self.weight(port);
            cx.say(|_| {
                format!("chose the link of weight {core} too, so the two fragments merge over it")
            });
            cx.send(port, Message::Initiate(Fragment { level: level + 1, core }, true));
        }
    }

    /// Rule 4.
    fn on_initiate(&mut self, parent: Port, fragment: Fragment, finding: bool, cx: Cx) {
        let Fragment { level, core } = fragment;
        cx.say(|_| format!("joins the fragment of level {level} whose core weighs {core}"));
        (self.parent, self.fragment, self.finding) = (Some(parent), fragment, finding);
        (self.best, self.best_port) = (Weight::Infinite, None);
        for port in cx.ports() {
            if self.is_child(port) {
                self.enlist(port, cx);
            }
        }
        if finding {
            self.test(cx);
        }
    }

    /// Rule 5.
    fn test(&mut self, cx: Cx) {
        self.testing = self.lightest_basic();
        match self.testing {
            Some(port) => {
                cx.say(|_| {
                    format!("tests its lightest basic link, of weight {}", self.weight(port))
                });
                cx.send(port, Message::Test(self.fragment));
            }
            None => self.report(cx),
        }
    }

    /// Rule 6.
    fn on_test(&mut self, port: Port, theirs: Fragment, cx: Cx) {
        if theirs != self.fragment {
            cx.say(|_| "is in another fragment, and accepts the test");
            cx.send(port, Message::Accept);
        } else if Some(port) != self.testing {
            cx.say(|_| "is in the same fragment, and rejects the link");
            self.reject(port);
            cx.send(port, Message::Reject);
        } else {
            // When two tests cross within a fragment, each serves as the answer to the other.
            self.on_reject(port, cx);
        }
    }

    /// Rule 7.
    fn on_accept(&mut self, port: Port, cx: Cx) {
        cx.say(|_| format!("learns that its link of weight {} leads out", self.weight(port)));
        self.testing = None;
        self.keep_lighter(self.weight(port), port);
        self.report(cx);
    }

    /// Rule 8.
    fn on_reject(&mut self, port: Port, cx: Cx) {
        cx.say(|_| {
            format!(
                "learns that its link of weight {} stays within the fragment",
                self.weight(port)
            )
        });
        self.reject(port);
        self.test(cx);
    }

    /// Rule 9.
    fn report(&mut self, cx: Cx) {
        if self.reports_awaited == 0 && self.testing.is_none() {
            cx.say(|_| format!("reports {}", self.best.way_out()));
            self.finding = false;
            cx.send_each(self.parent, Message::Report(self.best, self.top));
        }
    }

    /// Rule 10. Where the paper halts, the two ends of the core announce the highest id.
    fn on_report(&mut self, port: Port, weight: Weight, top: NodeId, cx: Cx) {
        if Some(port) != self.parent {
            cx.say(|_| format!("hears that a child has {}", weight.way_out()));
            self.top = self.top.max(top);
            // Where links reorder one can come unbidden: no build may panic on it.
            self.reports_awaited = self.reports_awaited.saturating_sub(1);
            self.keep_lighter(weight, port);
            self.report(cx);
        } else if weight > self.best {
            cx.say(|_| "hears across the core that its own side has the lightest way out");
            self.change_root(cx);
        } else if weight == Weight::Infinite {
            cx.say(|_| "hears across the core that neither side has a way out, so the tree is complete");
            self.announce(self.top.max(top), cx);
        } else {
            cx.say(|_| {
                format!(
                    "leaves the next move to the other side of the core, which has {}",
                    weight.way_out()
                )
            });
        }
    }

    /// Rule 11.
    fn change_root(&mut self, cx: Cx) {
        let port = self.best_port.expect("the root moves towards an outgoing link");
        if self.roles[port.index()] == Role::Branch {
            cx.say(|_| format!("passes the lead down towards the link of weight {}", self.best));
            cx.send(port, Message::ChangeRoot);
        } else {
            self.connect(port, cx);
        }
    }

    fn enlist(&mut self, child: Port, cx: Cx) {
        cx.send(child, Message::Initiate(self.fragment, self.finding));
        self.reports_awaited += u32::from(self.finding);
    }

    fn keep_lighter(&mut self, weight: Weight, port: Port) {
        if weight < self.best {
            (self.best, self.best_port) = (weight, Some(port));
        }
    }

    fn connect(&mut self, port: Port, cx: Cx) {
        cx.say(|_| {
            format!(
                "asks to connect over its fragment's lightest way out, of weight {}",
                self.weight(port)
            )
        });
        self.roles[port.index()] = Role::Branch;
        self.connected = Some(port);
        cx.send(port, Message::Connect(self.fragment.level));
    }

    fn announce(&self, leader: NodeId, cx: Cx) {
        words::learns(leader, cx);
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
