//! The algorithm `sifting-election`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Outcome, Port, Promise, Quantity,
    Shape, Spec, Winner,
};

use super::unoriented_broadcast::cost;
use super::waves::{Filter, Node};
use crate::words;

/// The measure under which a node reports each wave that it launches.
const WAVE: &str = "wave";

/// Sifting: random walks thin out the candidates of a hypercube without orientation.
///
/// **Assumes** a hypercube with distinct ids. Ports may be in any order, and links may reorder.
///
/// **Idea.** Each starter sends a *token* on a random walk. Tokens are ordered by level, then by a
/// random rank, then by id, and a node keeps the *mark* of the greatest that it has seen. Walks
/// double in length from level to level, so those of the survivors go on meeting each other's marks.
/// The last few walk about √n hops, which is enough for two walks to cross. The greatest token ever
/// made cannot die, so at least one gets through. Each that does launches a wave, as in the
/// [unoriented election](crate::UnorientedElection), and the highest wave wins.
///
/// **Rules.**
///
/// 1. A token that reaches a greater mark dies. Otherwise it marks the node.
/// 2. At level l it makes 2^l hops, but at most 2^(⌊d/2⌋ + 1). Each is by a random port other than
///    the one that it came by.
/// 3. It then goes up a level, draws a new rank, and marks the node where it stands.
/// 4. A token that completes level d launches a wave from there, under its id.
///
/// **Cost.** About 8n messages when all start, whatever the dimension d. That is **measured, not
/// proven**, and assumes that delays do not depend on the ranks. The result is always right. What
/// is proven is far weaker: each of k tokens makes at most (d + 4)√n hops, each of W waves costs at
/// most 3.4n, and n - 1 messages announce.
///
/// ```
/// use hustings::{Ports, Run, algorithms::SiftingElection};
///
/// let run = Run::new(SiftingElection).topology("hypercube:8".parse()?).ports(Ports::Shuffled);
/// let summary = run.seed(1).sweep(20).execute()?;
/// assert!(summary.is_ok() && summary.messages.mean < 10.0 * 256.0);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct SiftingElection;

/// A candidate, as far as it has come. The order of the fields is that of their importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Token {
    level: u8,
    rank: u32,
    id: NodeId,
}

/// A token on its way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Walk {
    token: Token,
    /// How many hops it has left at its level, after this one.
    hops: u32,
}

impl hustings_core::Message for Walk {
    fn kind(&self) -> &'static str {
        "token"
    }

    fn gist(&self) -> Option<Gist> {
        Some(Gist::AtStage(self.token.id, "level", self.token.level.into()))
    }
}

/// A node's part in the sifting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sieve {
    id: NodeId,
    mark: Option<Token>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Walk>;

impl Filter for Sieve {
    type Message = Walk;

    fn start(&mut self, cx: Cx) -> Option<NodeId> {
        if cx.degree() == 0 {
            return launch(self.id, cx);
        }
        self.begin_level(0, self.id, None, cx);
        None
    }

    fn receive(&mut self, port: Port, Walk { token, hops }: Walk, cx: Cx) -> Option<NodeId> {
        let Token { level, id, .. } = token;
        // Rule 1.
        if let Some(mark) = self.mark.filter(|&mark| mark > token) {
            cx.say(|w| {
                format!(
                    "drops the token of {}, having seen a greater one, of {}",
                    w.id(id),
                    w.id(mark.id)
                )
            });
            return None;
        }
        if hops > 0 {
            cx.say(|w| {
                format!(
                    "passes on the token of {}, with {} to go",
                    w.id(id),
                    words::counted(hops, "hop")
                )
            });
            self.hop(token, hops, Some(port), cx);
        } else if usize::from(level) < cx.degree() {
            self.begin_level(level + 1, id, Some(port), cx);
        } else {
            return launch(id, cx);
        }
        None
    }
}

impl Sieve {
    /// Rule 3. With ranks that lasted, more tokens would survive as d grows.
    fn begin_level(&mut self, level: u8, id: NodeId, arrival: Option<Port>, cx: Cx) {
        // There are as many ranks as nodes, so that ties, which ids break, are rare.
        let rank = cx.draw(1 << cx.degree().min(32)) as u32;
        cx.say(|w| {
            format!("sends the token of {} off at level {level}, with the rank {rank}", w.id(id))
        });
        let hops = hops_at(level.into(), cx.degree() as u64) as u32;
        self.hop(Token { level, rank, id }, hops, arrival, cx);
    }

    /// Rule 2: marks this node, and makes the first of `hops` hops.
    fn hop(&mut self, token: Token, hops: u32, arrival: Option<Port>, cx: Cx) {
        self.mark = Some(token);
        cx.mark(Mark::Group(Some(token.id.0)));
        cx.mark(Mark::Stage("level", token.level.into()));
        cx.mark(Mark::Fact("last token", Some(Gist::Id(token.id))));
        let avoided = arrival.filter(|_| cx.degree() > 1).map(Port::index);
        let choice = cx.draw((cx.degree() - usize::from(avoided.is_some())) as u64) as usize;
        let port = choice + usize::from(avoided.is_some_and(|avoided| choice >= avoided));
        cx.send(Port::new(port), Walk { token, hops: hops - 1 });
    }
}

/// Rule 4.
fn launch(id: NodeId, cx: Cx) -> Option<NodeId> {
    cx.say(|_| "has a token that has come through every level");
    cx.report(Outcome::Measure(WAVE, 1));
    Some(id)
}

fn hops_at(level: u64, d: u64) -> u64 {
    1 << level.min(d / 2 + 1).min(31)
}

impl Algorithm for SiftingElection {
    type Knows = NodeId;
    type Node = Node<Sieve>;

    fn spec(&self) -> Spec {
        Spec::new("sifting-election")
            .family(Family::Structured)
            .summary("Random walks thin out the candidates, so that about 8n messages elect")
            .example("hypercube:4")
            .shape(Shape::Hypercube)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .messages("k(lg n + 4) sqrt(n) + 3.4nW + n - 1, for W waves")
            .time("(lg n + 4) sqrt(n) + 3 lg n + 6")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node::new(Sieve { id, mark: None })
    }

    fn bounds(&self, facts @ &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        let d = u64::from(n.ilog2());
        let walk: u64 = if d == 0 { 0 } else { (0..=d).map(|level| hops_at(level, d)).sum() };
        // Before the run nothing has been measured, and every token may get through.
        let waves = Some(facts.measure(WAVE).count)
            .filter(|&waves| waves > 0)
            .map_or(k, |waves| waves.min(k));
        let wave = 2 * cost(d);
        vec![
            Quantity::Messages.between(walk + wave + n - 1, k * walk + waves * wave + n - 1),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromLastStart.at_most(walk + 3 * d + 6),
        ]
    }
}
