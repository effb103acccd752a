//! The algorithm `coin-flip`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Shape, Spec, Winner,
};

/// Coin flipping, from folklore: the smallest case of breaking symmetry by chance.
///
/// **Assumes** a ring of exactly two anonymous nodes. Links may reorder. Both take part, since a
/// message wakes a node that has not started.
///
/// **Idea.** In each round both flip a coin and tell the other. If the coins differ, the one with
/// heads leads, and both know it, so nothing is announced.
///
/// **Cost.** Two messages a round. Each round succeeds with chance ½, so there are 2 on average,
/// and no limit.
///
/// ```
/// use hustings::algorithms::CoinFlip;
/// use hustings::Run;
///
/// let report = Run::new(CoinFlip).inline()?;
/// assert_eq!(report.leaders, 1);
/// assert_eq!(report.messages.total, 2 * report.rounds.unwrap());
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CoinFlip;

/// All that its nodes send: how a coin fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flip {
    /// In which round, from 1.
    pub round: u32,
    /// Whether it showed heads.
    pub heads: bool,
}

impl Flip {
    fn side(self) -> &'static str {
        if self.heads { "heads" } else { "tails" }
    }
}

impl hustings_core::Message for Flip {
    fn kind(&self) -> &'static str {
        "bit"
    }

    fn gist(&self) -> Option<Gist> {
        Some(Gist::Number(self.heads.into()))
    }
}

/// One of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    own: Option<Flip>,
    /// The other's next flip, if it overtook the present one. It can be no further ahead.
    early: Option<Flip>,
}

impl Node {
    fn flip(&mut self, round: u32, cx: &mut Context<'_, Flip>) -> Flip {
        cx.report(Outcome::Round(round));
        let flip = Flip { round, heads: cx.draw(2) == 1 };
        cx.say(|_| format!("flips {} in round {round}", flip.side()));
        cx.mark(Mark::Role("candidate"));
        cx.send(Port::NEXT, flip);
        *self.own.insert(flip)
    }
}

impl Protocol for Node {
    type Message = Flip;

    fn start(&mut self, cx: &mut Context<'_, Flip>) {
        self.flip(1, cx);
    }

    fn receive(&mut self, _: Port, theirs: Flip, cx: &mut Context<'_, Flip>) {
        let own = self.own.unwrap_or_else(|| self.flip(1, cx));
        if theirs.round > own.round {
            cx.say(|_| format!("holds a flip of round {}, which has come early", theirs.round));
            self.early = Some(theirs);
        } else if theirs.heads != own.heads {
            cx.say(|_| format!("has {} against {}, and heads leads", own.side(), theirs.side()));
            cx.report(if own.heads { Outcome::Lead } else { Outcome::Follow });
        } else {
            cx.say(|_| format!("ties, as both have {}", own.side()));
            self.flip(own.round + 1, cx);
            if let Some(early) = self.early.take() {
                self.receive(Port::PREV, early, cx);
            }
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("flip", self.own.map(|own| Gist::Words(own.side()))));
    }
}

impl Algorithm for CoinFlip {
    type Knows = ();
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("coin-flip")
            .family(Family::Ring)
            .summary("Two anonymous nodes flip coins until they differ")
            .example("ring:2")
            .shape(Shape::Ring)
            .promise(Promise::Leader(Winner::Any))
            .messages("2 · rounds")
            .time("rounds + 1")
    }

    fn node(&self, (): ()) -> Node {
        Node::default()
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let rounds = facts.rounds.peak.max(1);
        vec![
            Quantity::Messages.exactly(2 * rounds),
            Quantity::TimeFromFirstStart.at_most(rounds + 1),
        ]
    }

    fn admit(&self, &Instance { nodes, .. }: &Instance<'_>) -> Result<(), Refusal> {
        if nodes != 2 {
            let cause = format!("coin-flip needs exactly 2 nodes, not {nodes}");
            return Err(Refusal::new(cause, "use `--topology ring:2`, or itai-rodeh on any ring"));
        }
        Ok(())
    }
}
