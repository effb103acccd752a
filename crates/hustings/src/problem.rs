//! What a program must do to pass: solve the same problem as an algorithm of the catalogue, by any
//! method.

mod held;
mod wording;

use std::fmt;
use std::sync::Arc;

use hustings_core::{Facts, Family, Promise, Shape, Spec, Timing, Winner};

use crate::knows::Knows;
use crate::program::{Claims, JudgeCommand, Rules};
use crate::{AnyAlgorithm, Refusal};

/// What a program may assume, what it must achieve, and what that may cost.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) spec: Spec,
    pub(crate) knows: Knows,
    pub(crate) rules: Rules,
    /// The algorithm that it is taken from.
    entry: Option<AnyAlgorithm>,
    amendments: Amendments,
    /// How a command line names it.
    arguments: String,
}

/// What an assignment says. It overrules the algorithm that the assignment starts from.
#[derive(Clone, Debug, Default)]
pub struct Amendments {
    /// The needs and the promises.
    pub claims: Claims,
    /// Who must win.
    pub elect: Option<Favoured>,
    /// The most messages.
    pub messages: Option<Formula>,
    /// The most bytes of a message, as JSON without blanks.
    pub message_bytes: Option<usize>,
    /// Whether timers are allowed.
    pub timers: Option<bool>,
    /// The program that judges the outputs.
    pub judge: Option<JudgeCommand>,
}

/// Who must win an election.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Favoured {
    /// The highest id of those that stand.
    Highest,
    /// The lowest.
    Lowest,
    /// Any node.
    Any,
}

hustings_core::choices!(Favoured, "winner", { "highest" => Highest, "lowest" => Lowest, "any" => Any });

/// A bound as a function of a run's facts.
#[derive(Clone)]
pub struct Formula(pub Arc<dyn Fn(&Facts) -> u128 + Send + Sync>);

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Formula")
    }
}

impl Problem {
    /// The problem that `entry` solves.
    pub fn of(entry: AnyAlgorithm) -> Result<Self, Refusal> {
        let arguments = entry.arguments();
        Self::new(Some(entry), Amendments::default(), arguments)
    }

    /// That of `entry`, if there is one, with `amendments`. A command line names it by `arguments`.
    pub fn new(
        entry: Option<AnyAlgorithm>,
        amendments: Amendments,
        arguments: String,
    ) -> Result<Self, Refusal> {
        let (spec, knows) = match &entry {
            Some(entry) => {
                let mut spec = entry.spec();
                (spec.promises, spec.parameters) = (asked_for(&spec), Vec::new());
                (spec, entry.0.knows())
            }
            None => Claims::blank("assignment"),
        };
        let (mut spec, mut knows) = amendments.claims.amend(spec, knows)?;
        // The degree gives it away.
        knows.size |= matches!(spec.shape, Shape::Complete | Shape::Chordal);
        if let Some(favoured) = amendments.elect {
            elect(favoured, &mut spec, knows)?;
        }
        if spec.promises.is_empty() && spec.invariants.is_empty() && amendments.judge.is_none() {
            let fix = "give `like` an algorithm's name, list its `promises`, or name a `judge`";
            return Err(Refusal::new("the assignment promises nothing", fix));
        }

        let is_about_meals = |it: &Promise| {
            matches!(it, Promise::Exclusion | Promise::Mutex | Promise::EveryRequestServed)
        };
        let shares = spec.promises.iter().any(is_about_meals);
        if shares {
            spec.starts_when_reached = true;
            // When an endless run is stopped, some nodes may well be waiting.
            if spec.endless.is_none() && !spec.promises.contains(&Promise::EveryRequestServed) {
                spec.promises.push(Promise::EveryRequestServed);
            }
            spec.promises.push(Promise::EveryStarterEats);
        }
        let needs_timers = shares || spec.endless.is_some() || spec.timing != Timing::Asynchronous;
        if shares && amendments.timers == Some(false) {
            let cause = "a meal lasts until a timer runs out, but `timers` is false";
            return Err(Refusal::new(cause, "leave that out"));
        }
        let rules = Rules {
            no_timers: !amendments.timers.unwrap_or(needs_timers),
            lasting_meals: shares,
            message_bytes: amendments.message_bytes,
        };
        Ok(Self { spec, knows, rules, entry, amendments, arguments })
    }

    /// Whether it is about a leader, whom a fault can name.
    pub(crate) fn elects(&self) -> bool {
        self.spec
            .promises
            .iter()
            .any(|it| matches!(it, Promise::Leader(_) | Promise::EventualLeader(_)))
    }

    /// The most messages that a run with these `facts` may send.
    pub(crate) fn bound(&self, facts: &Facts) -> Option<u128> {
        if let Some(Formula(formula)) = &self.amendments.messages {
            return Some(formula(facts));
        }
        // A node that a message wakes may stand too, so any may count as an initiator.
        let mut facts = facts.clone();
        facts.k = facts.n;
        // A program could report anything, so only what holds however much it reports is a bound.
        let bound = self.entry.as_ref()?.bound_reporting(&facts, [1 << 24, 1 << 25])?;
        Some(bound + if self.allows_flood() { 2 * u128::from(facts.e) } else { 0 })
    }

    /// On a graph, the textbooks announce a result along every link, where ours use a tree.
    fn allows_flood(&self) -> bool {
        self.spec.family == Family::Graph && self.elects()
    }

    /// Our own algorithm, if it solves just this problem and its cost is a yardstick.
    pub(crate) fn yardstick(&self) -> Option<&AnyAlgorithm> {
        let Amendments { claims, messages, .. } = &self.amendments;
        self.entry.as_ref().filter(|_| *claims == Claims::default() && messages.is_none())
    }
}

/// Of what the algorithm with this `spec` promises, what its problem asks for.
fn asked_for(spec: &Spec) -> Vec<Promise> {
    use Promise::{
        CompactNames, DistinctNames, EveryLinkUsed, InitiatorDecides, Leader, MinimumSpanningTree,
        OvertakenOnce, SpanningTree,
    };
    let is_listed = spec.family != Family::Other;
    let asked = spec.promises.iter().filter_map(|&promise| match (promise, spec.name) {
        // One follows from solving the problem, and one counts from messages of our own kinds.
        (EveryLinkUsed | OvertakenOnce, _) => None,
        (Leader(_), "name-intervals" | "name-paths") => None,
        (Leader(_), "echo") => Some(InitiatorDecides),
        (Leader(_), "ghs") => Some(Leader(Winner::Any)),
        // A node that a message wakes may stand.
        (Leader(Winner::HighestInitiator), _) => Some(Leader(Winner::HighestCandidate)),
        (Leader(Winner::LowestInitiator), _) => Some(Leader(Winner::LowestCandidate)),
        (Leader(Winner::AnyInitiator), _) => Some(Leader(Winner::Any)),
        (SpanningTree, "echo" | "election-to-tree") | (MinimumSpanningTree, _) => Some(promise),
        (DistinctNames | CompactNames, "name-intervals" | "name-paths") => Some(promise),
        // The other elections only happen to leave these behind.
        (SpanningTree | DistinctNames | CompactNames, _) if is_listed => None,
        _ => Some(promise),
    });
    asked.collect()
}

/// Has the election of `spec` choose the `favoured` node. A spec with no promises gets an election.
fn elect(favoured: Favoured, spec: &mut Spec, knows: Knows) -> Result<(), Refusal> {
    if favoured != Favoured::Any && !knows.ids {
        let cause = format!("nodes without ids cannot elect the {favoured}");
        return Err(Refusal::new(cause, "elect `any`"));
    }
    if spec.promises.is_empty() {
        let promise =
            if spec.endless.is_some() { Promise::EventualLeader } else { Promise::Leader };
        spec.promises.push(promise(Winner::Any));
    }
    let mut elects = false;
    for promise in &mut spec.promises {
        let (Promise::Leader(winner) | Promise::EventualLeader(winner)) = promise else { continue };
        elects = true;
        *winner = match (favoured, *winner == Winner::Highest) {
            (Favoured::Highest, true) => Winner::Highest,
            (Favoured::Highest, false) => Winner::HighestCandidate,
            (Favoured::Lowest, true) => Winner::Lowest,
            (Favoured::Lowest, false) => Winner::LowestCandidate,
            (Favoured::Any, _) => Winner::Any,
        };
    }
    let cause = format!("{} is no election, so a rule for the winner would be ignored", spec.name);
    if elects { Ok(()) } else { Err(Refusal::new(cause, "leave it out")) }
}
