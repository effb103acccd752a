//! A problem in words, for those who are to solve it.

use hustings_core::{Facts, Promise, Timing, Winner};

use super::Problem;

impl Problem {
    /// What a program must report, as the effects of its contract: a phrase for each promise.
    pub fn reports(&self) -> Vec<String> {
        self.spec.promises.iter().filter_map(|&promise| self.report(promise)).collect()
    }

    /// What it is told, what it may assume and what it may cost: a sentence for each.
    pub fn conditions(&self) -> Vec<String> {
        let (spec, knows) = (&self.spec, self.knows);
        let told = [
            ("`degree`", true),
            ("`id`", knows.ids),
            ("`size`", knows.size),
            ("`neighbours`", knows.neighbours),
            ("`weights`", knows.weights),
            ("`input`", knows.input),
            ("`diameter`", knows.diameter),
        ];
        let told: Vec<_> = told.iter().filter(|it| it.1).map(|it| it.0).collect();
        let flood = if self.allows_flood() { ", and 2e more to announce the result" } else { "" };
        let has_bound = self.bound(&Facts::new(16, 32, 16)).is_some();
        let (told, bound) = (
            format!("A node is told its {}.", told.join(", ")),
            format!("Its bound on messages is {}, with k = n{flood}.", spec.messages),
        );
        let sentences = [
            (told.as_str(), true),
            ("Each call has the time, as `now`.", spec.timing == Timing::Clocks),
            ("Ids are distinct and above 0, but need not be 1 to n.", knows.ids),
            ("Two links may have the same weight.", knows.weights),
            ("Messages may overtake on a link.", !spec.fifo && spec.timing != Timing::Synchronous),
            ("It may set no timer.", self.rules.no_timers),
            (
                "A meal must end in a later step, and a node must stop after a few.",
                self.rules.lasting_meals,
            ),
            (bound.as_str(), has_bound),
        ];
        sentences.iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect()
    }

    fn report(&self, promise: Promise) -> Option<String> {
        let leader = |winner| match winner {
            _ if !self.knows.ids => "`lead` at one node, `follow` at the others".to_owned(),
            Winner::HighestCandidate => {
                "`decide` at every node, for an id that no initiator's exceeds".to_owned()
            }
            Winner::LowestCandidate => {
                "`decide` at every node, for an id that no initiator's is below".to_owned()
            }
            Winner::Any => "`decide` at every node, for any one node".to_owned(),
            other => format!("`decide` at every node, for {other}"),
        };
        let phrase = match promise {
            Promise::Leader(winner) => return Some(leader(winner)),
            Promise::EventualLeader(winner) => {
                return Some(format!("in the end {}", leader(winner)));
            }
            Promise::InitiatorDecides => "`decide` at the initiator, for itself",
            Promise::OneLeaderATerm => "a `term` with each `decide`",
            Promise::OneLeaseAtATime => "each `lease`, with a rising token",
            Promise::SpanningTree => "`parent` at every node",
            Promise::MinimumSpanningTree => "`parent` at every node, in the minimum spanning tree",
            Promise::DistinctNames => "a `name` of its own at every node",
            Promise::CompactNames => "a `name` of its own at every node, from 0 to n - 1",
            Promise::Broadcast => "`informed` at every node, with the source's number",
            Promise::Rendezvous => "`met` at each starter, with the other's id",
            Promise::EveryStarterEats => "`hungry`, `eat` and `think` at every node that starts",
            Promise::Agreement => "the same `output` at each node that gives one",
            Promise::Validity => "an `output` that is some node's input",
            Promise::Termination
            | Promise::Mutex
            | Promise::EveryLinkUsed
            | Promise::Exclusion
            | Promise::EveryRequestServed
            | Promise::OvertakenOnce => return None,
        };
        Some(phrase.to_owned())
    }
}
