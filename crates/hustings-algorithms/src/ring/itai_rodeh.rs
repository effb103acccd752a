//! The algorithm `itai-rodeh`.

use std::cmp::Ordering;
use std::fmt;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Shape, Size, Spec, Winner,
};

use super::announcement::Distance;
use crate::setting::Setting;

/// Itai and Rodeh: a Las Vegas election among anonymous nodes.
///
/// **Assumes** an oriented ring whose nodes know n exactly. Links may reorder.
///
/// **Idea.** In each round the active nodes draw values from a *range*, and send them round as in
/// [Chang-Roberts](crate::ChangRoberts). A token cannot be known by its value, so it counts its
/// hops, and is home after n. If it passed an equal value on the way, its owner draws again.
/// Otherwise it leads, and the announcement gives each node its distance from the leader as a name.
///
/// **Cost.** At most n messages for each draw, and n to announce. The result is never wrong, but
/// the rounds have no limit. With the default range of n they average at most 2, and about 1.4 on
/// large rings.
///
/// ```
/// use hustings::algorithms::ItaiRodeh;
/// use hustings::Run;
///
/// let run = Run::new(ItaiRodeh::default().range(2)).topology("ring:8".parse()?).seed(1);
/// let summary = run.sweep(500).execute()?;
/// assert!(summary.failures.is_empty());
/// assert!(summary.rounds.unwrap().mean > 3.0, "a small range makes for many ties");
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ItaiRodeh {
    range: Setting,
    size: Setting,
}

impl ItaiRodeh {
    /// Draws from so many values: at least 2. The default is n, or 2 on a ring of one.
    pub fn range(self, range: u64) -> Self {
        Self { range: Setting::fixed(range), ..self }
    }

    /// Tells the nodes this in place of n. Only an unchecked run takes a wrong one, and shows why
    /// n must be exact.
    pub fn size(self, size: u64) -> Self {
        Self { size: Setting::fixed(size), ..self }
    }
}

/// A value and the round in which it was drawn. A later round beats any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Draw {
    /// The round, from 1.
    pub round: u32,
    /// The value, from 0.
    pub value: u64,
}

impl fmt::Display for Draw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of round {}", self.value, self.round)
    }
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// An active node's draw, on its way round.
    Token {
        /// What it drew.
        draw: Draw,
        /// How many hops the token has made, this one included.
        hops: u64,
        /// Whether it has passed another node with the same draw.
        tied: bool,
    },
    /// There is a leader, so many hops back.
    Elected(u64),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Token { .. } => "token",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Token { draw: Draw { value, .. }, .. } => Some(Gist::Number(value)),
            Self::Elected(_) => None,
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    size: u64,
    range: u64,
    /// Its latest draw, while it is active.
    own: Option<Draw>,
    distance: Distance,
}

impl Node {
    fn begin(&mut self, round: u32, cx: &mut Context<'_, Message>) {
        cx.report(Outcome::Round(round));
        let draw = *self.own.insert(Draw { round, value: cx.draw(self.range) });
        cx.say(|_| format!("draws {} in round {round}", draw.value));
        cx.mark(Mark::Role("candidate"));
        cx.send(Port::NEXT, Message::Token { draw, hops: 1, tied: false });
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.begin(1, cx);
    }

    fn receive(&mut self, _: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Token { .. } if self.distance.leads() => {
                cx.say(|_| "leads already, and drops a late token");
            }
            Message::Token { hops, tied, .. } if hops >= self.size => match self.own.take() {
                Some(own) if tied => {
                    cx.say(|_| "has its token back, which met an equal draw");
                    self.begin(own.round + 1, cx);
                }
                Some(_) => {
                    cx.say(|_| "has its token back, which met no equal");
                    self.distance.lead(Message::Elected, cx);
                }
                None => cx.say(|_| "has its token back, but has lost since"),
            },
            Message::Token { draw, hops, mut tied } => {
                match self.own.map(|own| draw.cmp(&own)) {
                    Some(Ordering::Less) => {
                        return cx.say(|_| format!("drops {draw}, since its own draw is better"));
                    }
                    Some(Ordering::Equal) => {
                        cx.say(|_| format!("passes on {draw}, marked as tied with its own"));
                        tied = true;
                    }
                    Some(Ordering::Greater) | None => {
                        cx.say(|_| format!("has nothing as good as {draw}, and passes it on"));
                        cx.mark(Mark::Role("relay"));
                        self.own = None;
                    }
                }
                cx.send(Port::NEXT, Message::Token { draw, hops: hops + 1, tied });
            }
            Message::Elected(hops) => {
                self.own = None;
                self.distance.hear(hops, Message::Elected, cx);
            }
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("draw", self.own.map(|own| Gist::Number(own.value))));
    }
}

impl Algorithm for ItaiRodeh {
    type Knows = Size;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("itai-rodeh")
            .family(Family::Ring)
            .summary("Anonymous nodes draw values, and those tied for the highest draw again")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .promise(Promise::CompactNames)
            .messages("n · draws + n")
            .time("n · rounds + n")
            .parameter(
                "range",
                self.range,
                "how many values a node draws from: at least 2, or like 2n",
            )
            .parameter("size", self.size, "what the nodes take n to be: it must be exact")
    }

    fn node(&self, Size(n): Size) -> Node {
        let (size, range) = (self.size.on(n as u64), self.range.on(n.max(2) as u64));
        Node { size, range, own: None, distance: Distance::default() }
    }

    fn bounds(&self, &Facts { n, k, rounds, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * n, n * rounds.count.max(k) + n),
            Quantity::Kind("announce").exactly(n),
            Quantity::TimeFromLastStart.at_most(n * rounds.peak.max(1) + n),
        ]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let setting = if key == "range" { &mut self.range } else { &mut self.size };
        *setting = Setting::parse(key, value)?;
        Ok(())
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let n = instance.nodes as u64;
        let (cause, fix) = match (self.range.on(n.max(2)), self.size.on(n)) {
            (range @ ..2, _) => {
                (format!("a range of {range} can never break a tie"), "give at least 2")
            }
            (_, size) if size != n => {
                (format!("itai-rodeh needs the exact size {n}, not {size}"), "leave it unset")
            }
            _ => return Ok(()),
        };
        Err(Refusal::new(cause, format!("{fix}, or watch it fail with `--unchecked`")))
    }
}
