//! Who leads as a run goes on, and for how long nobody does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hustings_core::{Event, Happening, NodeId, Outcome, Ticks, Winner};

use crate::promises::leader::{is_settled, leaders};
use crate::scene::Scene;

#[derive(Debug, Default)]
pub(crate) struct Leadership {
    pub(crate) terms: BTreeSet<u64>,
    /// The time without a leader, up to `since`.
    leaderless: u128,
    since: Ticks,
    /// In an endless run, the last node that took itself to lead.
    pub(crate) last_claimant: Option<usize>,
    /// When there last was a leader, up to `since`, if ever.
    last_led: Option<Ticks>,
    /// The longest from the loss of one leader to the next, up to `since`.
    failover: Option<Ticks>,
    /// Who is to lead in the end, if that is promised of an endless run.
    winner: Option<Winner>,
    /// When all came to follow that node, when they ceased to, and so on, up to `since`.
    turns: Vec<Ticks>,
}

impl Leadership {
    pub(crate) fn new(winner: Option<Winner>) -> Self {
        Self { winner, ..Self::default() }
    }

    /// Takes an event that the `scene` does not show yet. Time is kept only if it is `timed`, since
    /// that looks at every node.
    #[inline]
    pub(crate) fn observe(&mut self, event: &Event, scene: Scene<'_>, timed: bool) {
        if let Happening::Report(Outcome::Term(term) | Outcome::LeaderOf { term, .. }) = event.what
        {
            self.terms.insert(term);
        }
        let may_matter =
            matches!(event.what, Happening::Report(_) | Happening::Crash | Happening::Restart);
        if timed && let Happening::Report(outcome) = &event.what {
            let own = scene.network.ids()[event.node];
            let claims = match *outcome {
                Outcome::Leader(leader) | Outcome::LeaderOf { leader, .. } => leader == own,
                _ => *outcome == Outcome::Lead,
            };
            self.last_claimant = claims.then_some(event.node).or(self.last_claimant);
        }
        if timed && may_matter && event.time > self.since {
            self.turns.extend(self.turn(scene));
            if is_led(scene) {
                (self.failover, self.last_led) = (self.with_new_leader(), Some(event.time));
            } else {
                self.leaderless += event.time.0 - self.since.0;
            }
            self.since = event.time;
        }
    }

    /// The longest failover, if there has been a leader from `since` on.
    fn with_new_leader(&self) -> Option<Ticks> {
        let gap = self.last_led.map(|lost| Ticks(self.since.0 - lost.0));
        self.failover.max(gap.filter(|&gap| gap > Ticks(0)))
    }

    /// The longest from the loss of one leader to the next, if the `scene` stays as it is.
    pub(crate) fn failover(&self, scene: Scene<'_>) -> Option<Ticks> {
        if self.last_led.is_some() && is_led(scene) {
            self.with_new_leader()
        } else {
            self.failover
        }
    }

    /// When the `scene` came about, if it begins or ends a spell of agreement.
    fn turn(&self, scene: Scene<'_>) -> Option<Ticks> {
        (is_settled(scene, self.winner?) == self.turns.len().is_multiple_of(2))
            .then_some(self.since)
    }

    /// The spells in which all agreed on the rightful leader. One that lasts ends at the horizon.
    pub(crate) fn agreements(&self, scene: Scene<'_>) -> Option<Vec<Range<Ticks>>> {
        self.winner?;
        let turns: Vec<Ticks> = self.turns.iter().copied().chain(self.turn(scene)).collect();
        Some(turns.chunks(2).map(|it| it[0]..*it.get(1).unwrap_or(&Ticks::HORIZON)).collect())
    }

    /// The time without a leader, if the `scene` stays as it is until `end`.
    pub(crate) fn leaderless(&self, scene: Scene<'_>, end: Ticks) -> Ticks {
        Ticks(self.leaderless + if is_led(scene) { 0 } else { end.0.saturating_sub(self.since.0) })
    }
}

/// Whether some node leads a majority of those that are up.
fn is_led(scene: Scene<'_>) -> bool {
    most_followed(scene).is_some_and(|(_, followers)| 2 * followers > scene.survivors().count())
}

/// Of the nodes that take themselves to lead, the one that most nodes follow, and how many do.
pub(crate) fn most_followed(scene: Scene<'_>) -> Option<(usize, usize)> {
    // An anonymous follower names nobody, and counts for any leader.
    let mut followers = BTreeMap::<Option<NodeId>, usize>::new();
    for (_, id, standing) in scene.survivors().filter(|node| node.2.decision.is_some()) {
        *followers.entry(standing.leader(id)).or_default() += 1;
    }
    let count = |leader| followers.get(&leader).copied().unwrap_or(0);
    let led = leaders(scene).map(|(node, id)| (node, count(Some(id)) + count(None)));
    led.max_by_key(|&(node, followers)| (followers, scene.standings[node].learned().term))
}
