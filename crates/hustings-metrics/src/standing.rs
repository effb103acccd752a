//! What the collector remembers of one node.

use hustings_core::{Happening, Name, NodeId, Outcome, Port};

/// What one node has been seen to do. It holds no times, so the checker can make it part of a state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standing {
    pub(crate) started: bool,
    pub(crate) crashed: bool,
    pub(crate) decision: Option<Decision>,
    /// The decision that it went back on, if any.
    pub(crate) retracted: Option<Decision>,
    /// `Some(None)` at a root.
    pub(crate) parent: Option<Option<Port>>,
    pub(crate) name: Option<Box<Name>>,
    pub(crate) informed: Option<u64>,
    pub(crate) met: Option<NodeId>,
    /// Whether it has reported two different payloads, or two different starters.
    pub(crate) wavered: bool,
    pub(crate) appetite: Appetite,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Appetite {
    #[default]
    Thinking,
    Hungry,
    Eating,
    /// From the links on these ports, in order.
    Drinking(Box<[Port]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Decision {
    Leader(NodeId),
    Lead,
    Follow,
}

impl Standing {
    /// Takes note of something that happened at this node.
    #[inline]
    pub fn note(&mut self, what: &Happening) {
        match what {
            Happening::Start => self.started = true,
            Happening::Crash => self.crashed = true,
            Happening::Report(outcome) => self.note_outcome(outcome),
            _ => {}
        }
    }

    /// Whether the node is waiting for resources. One that waits all the way round a fair cycle of
    /// states is starving.
    pub fn is_hungry(&self) -> bool {
        self.appetite == Appetite::Hungry
    }

    fn note_outcome(&mut self, outcome: &Outcome) {
        match *outcome {
            Outcome::Leader(id) => self.decide(Decision::Leader(id)),
            Outcome::Lead => self.decide(Decision::Lead),
            Outcome::Follow => self.decide(Decision::Follow),
            Outcome::Parent(port) => self.parent = Some(port),
            Outcome::Named(ref name) => self.name = Some(Box::new(name.clone())),
            Outcome::Informed(payload) => self.wavered |= changes(&mut self.informed, payload),
            Outcome::Met(id) => self.wavered |= changes(&mut self.met, id),
            Outcome::Hungry => self.appetite = Appetite::Hungry,
            Outcome::Eating => self.appetite = Appetite::Eating,
            Outcome::Drinking(ref ports) => {
                let mut ports = ports.clone();
                ports.sort();
                self.appetite = Appetite::Drinking(ports);
            }
            Outcome::Thinking => self.appetite = Appetite::Thinking,
            _ => {}
        }
    }

    fn decide(&mut self, decision: Decision) {
        let earlier = self.decision.replace(decision);
        self.retracted = self.retracted.or(earlier.filter(|&earlier| earlier != decision));
    }
}

/// Stores `value`, and says whether it took the place of a different one.
fn changes<T: Copy + PartialEq>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value).is_some_and(|earlier| earlier != value)
}
