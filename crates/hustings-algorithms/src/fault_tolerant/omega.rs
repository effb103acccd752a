//! The algorithm `omega`.

use std::collections::BTreeSet;
use std::time::Duration;

use hustings_core::{
    Algorithm, Context, Gist, Mark, Neighbours, NodeId, Outcome, Port, Promise, Protocol, Spec,
    Winner,
};

const BEAT_EVERY: Duration = Duration::from_millis(50);
/// How much longer a node waits in each round than in the one before.
const PATIENCE: Duration = Duration::from_millis(100);

/// Omega, the eventual leader detector, with heartbeats from the leader alone as Larrea, Fernández
/// and Arévalo have it.
///
/// **Assumes** a complete graph whose nodes know each other's ids, and that delays have some limit
/// in the end, which nobody need know. Nodes may crash and restart, and for a while anything may be
/// lost.
///
/// **Idea.** A node that takes itself to lead sends heartbeats to all lower ones. A node follows the
/// highest that it hears, and takes itself to lead when that one falls silent. If it then hears from
/// a node that it has suspected, it begins a new round, in which it waits longer. So its patience
/// outgrows the delays, and in the end nobody suspects the highest node that is alive.
///
/// Until then there may be several leaders, and nobody knows when that time is over.
///
/// **Cost.** At most n - 1 messages a heartbeat, once there is one leader.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::Omega;
///
/// assert_eq!(Run::new(Omega).chaos().inline()?.leader, Some(5));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Omega;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Heartbeat;

impl hustings_core::Message for Heartbeat {
    fn kind(&self) -> &'static str {
        "heartbeat"
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    neighbours: Vec<NodeId>,
    leader: NodeId,
    /// The leaders that fell silent, and have not been heard since.
    suspected: BTreeSet<NodeId>,
    /// One more than the suspicions that have proved false.
    round: u32,
}

type Cx<'a, 'b> = &'a mut Context<'b, Heartbeat>;

impl Node {
    fn lead(&mut self, cx: Cx) {
        self.leader = self.id;
        cx.mark(Mark::Role("leader"));
        cx.decide(self.id);
        self.beat(cx);
    }

    fn beat(&self, cx: Cx) {
        cx.send_each(cx.ports().filter(|at| self.neighbours[at.index()] < self.id), Heartbeat);
        cx.timer("suspicion").cancel();
        cx.timer("heartbeat").set(BEAT_EVERY);
    }
}

impl Protocol for Node {
    type Message = Heartbeat;

    fn start(&mut self, cx: Cx) {
        if self.leader != self.id {
            return cx.say(|_| "has a leader already");
        }
        cx.say(|_| "trusts itself until it hears better");
        cx.report(Outcome::Round(self.round));
        self.lead(cx);
    }

    fn receive(&mut self, port: Port, _: Heartbeat, cx: Cx) {
        let sender = self.neighbours[port.index()];
        if sender < self.leader {
            return cx
                .say(|w| format!("ignores {}, which is {} its leader", w.id(sender), w.below()));
        }
        if self.suspected.remove(&sender) {
            cx.say(|w| format!("was wrong to suspect {}, and will wait longer", w.id(sender)));
            self.round += 1;
            cx.report(Outcome::Round(self.round));
        }
        cx.say(|w| format!("trusts {}", w.id(sender)));
        if sender != self.leader {
            self.leader = sender;
            cx.mark(Mark::Role("follower"));
            cx.decide(sender);
            cx.timer("heartbeat").cancel();
        }
        cx.timer("suspicion").set(self.round * PATIENCE);
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        if name == "heartbeat" {
            cx.say(|_| "shows that it is alive");
            return self.beat(cx);
        }
        cx.say(|w| format!("suspects {}, and trusts itself", w.id(self.leader)));
        self.suspected.insert(self.leader);
        self.lead(cx);
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        let suspects = Some(self.suspected.len() as u64).filter(|&count| count > 0);
        mark(Mark::Fact("suspicions", suspects.map(Gist::Number)));
    }
}

impl Algorithm for Omega {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        super::common::spec("omega")
            .summary("Follow the highest heartbeat, and wait longer after each false suspicion")
            .promise(Promise::EventualLeader(Winner::Highest))
            .messages("n - 1 a heartbeat, in the end")
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node { id, neighbours, leader: id, suspected: BTreeSet::new(), round: 1 }
    }
}
