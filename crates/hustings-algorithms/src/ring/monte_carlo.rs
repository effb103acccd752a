//! The algorithm `monte-carlo`.

use std::cmp::Ordering;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Shape, Size, Spec, Winner,
};

use super::announcement::Distance;
use crate::setting::Setting;

const EPSILONS: &str = "a chance above 0 and below 1, such as 0.01";

/// A Monte Carlo election: [Chang-Roberts](crate::ChangRoberts) on random values.
///
/// **Assumes** an oriented ring of anonymous nodes that know a *size* N ≥ n. Links may reorder.
///
/// **Idea.** Each candidate draws a value and uses it as an id. Two draws from R values agree with
/// chance 1/R, so R = N(N-1)/2ε makes all of them distinct but for a chance of ε. When they are
/// not, a node may take another's token for its own, and several may lead. No node can tell.
///
/// **Cost.** One round, always: at most nk - k(k-1)/2 messages, and n to announce.
///
/// ```
/// use hustings::algorithms::MonteCarlo;
/// use hustings::Run;
///
/// let run = Run::new(MonteCarlo::default().epsilon(0.1)).topology("ring:8".parse()?).seed(1);
/// let rate = run.sweep(1000).execute()?.error_rate.unwrap();
/// assert!(0.0 < rate.observed && rate.observed < 0.1);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MonteCarlo {
    epsilon: f64,
    size: Setting,
}

impl Default for MonteCarlo {
    fn default() -> Self {
        Self { epsilon: 0.01, size: Setting::default() }
    }
}

impl MonteCarlo {
    /// Elects several leaders with at most this chance: above 0 and below 1. The default is 0.01.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Tells the nodes this upper bound in place of n.
    pub fn size(self, size: u64) -> Self {
        Self { size: Setting::fixed(size), ..self }
    }

    /// How many values there must be to draw from.
    fn range(&self, n: u64) -> f64 {
        let size = self.size.on(n) as f64;
        (size * (size - 1.0) / (2.0 * self.epsilon)).ceil().max(1.0)
    }

    fn require_a_chance(&self) -> Result<(), Refusal> {
        if 0.0 < self.epsilon && self.epsilon < 1.0 {
            return Ok(());
        }
        Err(Refusal::new(
            format!("epsilon cannot be {:?}", self.epsilon),
            format!("give {EPSILONS}"),
        ))
    }
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A candidate's value, on its way round.
    Token(u64),
    /// There is a leader, so many hops back.
    Elected(u64),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Token(_) => "token",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Token(value) => Some(Gist::Number(value)),
            Self::Elected(_) => None,
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    range: u64,
    /// What it drew, if it is a candidate.
    own: Option<u64>,
    distance: Distance,
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        cx.report(Outcome::Round(1));
        let value = *self.own.insert(cx.draw(self.range));
        cx.say(|_| format!("draws {value} to use as its id"));
        cx.mark(Mark::Role("candidate"));
        cx.send(Port::NEXT, Message::Token(value));
    }

    fn receive(&mut self, _: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Token(value) => match self.own.map(|own| value.cmp(&own)) {
                Some(Ordering::Less) => {
                    cx.say(|_| format!("drops {value}, which is below its own draw"));
                }
                Some(Ordering::Equal) => {
                    cx.say(|_| format!("takes {value} for its own token, come home"));
                    self.distance.lead(Message::Elected, cx);
                }
                Some(Ordering::Greater) | None => {
                    cx.say(|_| format!("has nothing as high as {value}, and passes it on"));
                    cx.mark(Mark::Role("relay"));
                    cx.send(Port::NEXT, message);
                }
            },
            Message::Elected(hops) => self.distance.hear(hops, Message::Elected, cx),
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("draw", self.own.map(Gist::Number)));
    }
}

impl Algorithm for MonteCarlo {
    type Knows = Size;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("monte-carlo")
            .family(Family::Ring)
            .summary("Anonymous nodes draw ids once, and with a small chance several lead")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .error_rate(self.epsilon)
            .messages("nk - k(k-1)/2 + n")
            .time("2n")
            .parameter(
                "epsilon",
                self.epsilon,
                "the most that the chance of several leaders may be",
            )
            .parameter("size", self.size, "the upper bound on n that the nodes know")
    }

    fn node(&self, Size(n): Size) -> Node {
        Node { range: self.range(n as u64) as u64, own: None, distance: Distance::default() }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * n, n * k - k * (k - 1) / 2 + n),
            Quantity::Kind("announce").exactly(n),
            Quantity::TimeFromLastStart.at_most(2 * n),
        ]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        match key {
            "epsilon" => self.epsilon = Refusal::parse(key, value, EPSILONS)?,
            _ => self.size = Setting::parse(key, value)?,
        }
        self.require_a_chance()
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        self.require_a_chance()?;
        let (n, epsilon) = (instance.nodes as u64, self.epsilon);
        let size = self.size.at_least(n, "monte-carlo")?;
        if self.range(n) >= u64::MAX as f64 {
            let cause =
                format!("an epsilon of {epsilon:?} at size {size} overflows the 64-bit draws");
            return Err(Refusal::new(cause, "give a larger epsilon or a smaller size"));
        }
        Ok(())
    }
}
