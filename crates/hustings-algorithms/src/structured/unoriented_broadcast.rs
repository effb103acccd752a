//! The algorithm `unoriented-broadcast`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Outcome, Port, Promise, Protocol, Quantity, Shape,
    Spec, Starters,
};

use super::hypercube_broadcast::PAYLOAD;
use super::port_set::PortSet;
use crate::words;

/// Linear broadcast on a hypercube whose ports say nothing of dimensions.
///
/// That this can be done was shown by Diks, Dobrev, Kranakis, Pelc and Růžička.
///
/// **Assumes** a hypercube and one source. Ports may be in any order, and nodes need no ids.
///
/// **Idea.** A subcube can be flooded without a map. Its nodes at distance j from a corner hear
/// from j neighbours, and a node outside it from one at most, so each node passes the flood on
/// only when it has heard j times.
///
/// The source floods a small *base* cube of h dimensions in this way, giving its nodes coordinates.
/// Those whose coordinates are words of a Hamming code then flood the subcubes that stand on them,
/// across the other d - h dimensions. Every node lies in one of these or next to one.
///
/// **Cost.** Only one node in h + 1 sends, and h grows with d, so the total stays under 1.7n.
/// Plain flooding costs (d - 1)n + 1. A node cannot tell when its part is over.
///
/// ```
/// use hustings::{Ports, Run, algorithms::UnorientedBroadcast};
///
/// let run = Run::new(UnorientedBroadcast).topology("hypercube:10".parse()?);
/// assert_eq!(run.ports(Ports::Shuffled).inline()?.messages.total, 1722);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct UnorientedBroadcast;

/// What its nodes send: the payload, and what to do with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message(pub u64, pub Step);

/// A step of the broadcast.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// From the source: these are your coordinates in the base.
    Axis(u16),
    /// From another node of the base, with its own coordinates.
    Base(u16),
    /// To a codeword, from the level above it: this link lies in the base.
    Up,
    /// From a subcube that stands on a codeword: pass this on when you have heard so many times.
    Fill(usize),
}

impl Step {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Axis(_) | Self::Base(_) => "base",
            Self::Up => "up",
            Self::Fill(_) => "fill",
        }
    }
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        self.1.kind()
    }
}

/// One node's part in one broadcast.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Flood {
    /// The union of the coordinates heard, which in the end are this node's own.
    coordinates: u16,
    /// The ports that are known to lead to the base.
    base: PortSet,
    /// Those among them that lead down to a codeword.
    codewords: PortSet,
    /// The ports that brought a `Fill`.
    filled: PortSet,
}

impl Flood {
    /// Begins the broadcast at its source.
    pub(super) fn open(cx: &mut Context<'_, Step>) {
        let axes = base_dimensions(cx.degree());
        cx.say(|_| format!("begins to flood a base cube of {}", words::counted(axes, "dimension")));
        for axis in 0..axes {
            cx.send(Port::new(axis), Step::Axis(1 << axis));
        }
    }

    pub(super) fn receive(&mut self, port: Port, step: Step, cx: &mut Context<'_, Step>) {
        match step {
            Step::Axis(coordinates) => {
                self.coordinates = coordinates;
                self.hear_from_below(port, 0, cx);
            }
            Step::Base(below) => self.hear_from_below(port, below, cx),
            Step::Up => {
                cx.say(|_| "learns that the link lies in the base");
                self.base.insert(port);
                self.fill_when_ready(cx);
            }
            Step::Fill(level) => {
                self.filled.insert(port);
                cx.say(|_| match self.filled.len() == level {
                    true => format!(
                        "has heard the flood {}, so it lies in the subcube and floods on",
                        words::counted(level, "time")
                    ),
                    false => format!(
                        "has heard the flood {}, and floods on only at {level}",
                        words::counted(self.filled.len(), "time")
                    ),
                });
                if self.filled.len() == level {
                    cx.send_each(self.filled.others(cx.degree()), Step::Fill(level + 1));
                }
            }
        }
    }

    fn hear_from_below(&mut self, port: Port, below: u16, cx: &mut Context<'_, Step>) {
        self.coordinates |= below;
        cx.say(|_| {
            format!("hears from the base cube, with the coordinates {:b} so far", self.coordinates)
        });
        self.base.insert(port);
        if is_codeword(below) {
            self.codewords.insert(port);
        }
        if self.base.len() == below.count_ones() as usize + 1 {
            cx.send_each(self.base.others(cx.degree()), Step::Base(self.coordinates));
            cx.send_each(self.codewords.iter(), Step::Up);
            self.fill_when_ready(cx);
        }
    }

    /// A codeword that knows all its links in the base knows those that leave it.
    fn fill_when_ready(&self, cx: &mut Context<'_, Step>) {
        if is_codeword(self.coordinates) && self.base.len() == base_dimensions(cx.degree()) {
            cx.say(|_| "is a codeword, and floods the subcube that stands on it");
            cx.send_each(self.base.others(cx.degree()), Step::Fill(1));
        }
    }
}

/// The length of Hamming code, one less than a power of two, that makes the broadcast cheapest.
fn base_dimensions(d: usize) -> usize {
    match d {
        0 => 0,
        1..=5 => 1,
        6..=10 => 3,
        11..=19 => 7,
        _ => 15,
    }
}

/// In a Hamming code the positions of the set bits, counted from 1, cancel out.
fn is_codeword(coordinates: u16) -> bool {
    let set_bits = (0..u16::BITS).filter(|bit| coordinates >> bit & 1 == 1);
    set_bits.fold(0, |syndrome, bit| syndrome ^ (bit + 1)) == 0
}

/// The exact number of messages in a broadcast on `d` dimensions.
pub(super) fn cost(d: u64) -> u64 {
    // The corner sends along its subcube, and each other node on every port but those below it.
    let flood = |dimensions: u64| {
        let nodes = 1 << dimensions;
        dimensions + d * (nodes - 1) - dimensions * nodes / 2
    };
    let h = base_dimensions(d as usize) as u64;
    let codewords = (1 << h) / (h + 1);
    let ups = (codewords * h).div_ceil(2);
    flood(h) + ups + codewords * flood(d - h)
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    informed: bool,
    flood: Flood,
}

impl Node {
    fn learn(&mut self, payload: u64, cx: &mut Context<'_, Message>) {
        if !std::mem::replace(&mut self.informed, true) {
            cx.report(Outcome::Informed(payload));
        }
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.learn(PAYLOAD, cx);
        cx.nest(|step| Message(PAYLOAD, step), Flood::open);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        let Message(payload, step) = message;
        self.learn(payload, cx);
        cx.nest(|step| Message(payload, step), |cx| self.flood.receive(port, step, cx));
    }
}

impl Algorithm for UnorientedBroadcast {
    type Knows = ();
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("unoriented-broadcast")
            .family(Family::Structured)
            .summary("Only the subcubes that a Hamming code picks are flooded")
            .example("hypercube:6")
            .shape(Shape::Hypercube)
            .starters(Starters::Exactly(1))
            .promise(Promise::Broadcast)
            .messages("1.7n")
            .time("lg n + 2")
    }

    fn node(&self, (): ()) -> Node {
        Node { informed: false, flood: Flood::default() }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let d = u64::from(facts.n.ilog2());
        vec![Quantity::Messages.exactly(cost(d)), Quantity::TimeFromFirstStart.at_most(d + 2)]
    }
}
