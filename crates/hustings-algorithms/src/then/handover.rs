//! What the first stage hands to the second, and what that means for their needs and promises.

use hustings_core::{Facts, Promise, Refusal, Shape, Spec, Starters, Timing, Winner};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handover {
    Leader,
    Tree,
    Names,
}

impl Handover {
    /// The run as the second stage sees it.
    pub(super) fn facts(self, whole: &Facts) -> Facts {
        let mut facts = whole.clone();
        (facts.e, facts.k) = match self {
            Self::Leader => (whole.e, 1),
            Self::Tree => (whole.n - 1, whole.n),
            Self::Names => (whole.e, whole.n),
        };
        facts
    }

    /// The promises of both stages, as far as the collector can see them kept.
    pub(super) fn promises(self, first: &Spec, second: &Spec) -> Vec<Promise> {
        let builds_anew = second.promises.iter().any(is_tree);
        let earlier = first.promises.iter().copied().filter(|promise| match promise {
            Promise::Leader(_) | Promise::EventualLeader(_) => false,
            tree if is_tree(tree) => !builds_anew,
            _ => true,
        });
        let later = second.promises.iter().filter_map(|&promise| match promise {
            Promise::Leader(winner) => Some(Promise::Leader(self.winner(first, winner))),
            Promise::EventualLeader(winner) => {
                Some(Promise::EventualLeader(self.winner(first, winner)))
            }
            Promise::EveryLinkUsed if self == Self::Tree => None,
            promise => Some(promise),
        });
        let mut promises: Vec<Promise> = later.collect();
        for promise in earlier {
            if !promises.contains(&promise) {
                promises.push(promise);
            }
        }
        promises
    }

    /// The `second` stage's winner, for a collector that sees only the first stage's initiators.
    fn winner(self, first: &Spec, second: Winner) -> Winner {
        match (self, second) {
            (Self::Names, _) | (_, Winner::Any) => Winner::Any,
            (_, Winner::Highest) | (Self::Tree, Winner::HighestInitiator) => Winner::Highest,
            (Self::Tree, _) => Winner::Any,
            (Self::Leader, _) => elects(first).unwrap_or(Winner::Any),
        }
    }

    /// Refuses a pair in which the second stage would not get what it needs.
    pub(super) fn fits(self, first: &Spec, second: &Spec) -> Result<(), Refusal> {
        let (a, b) = (first.name, second.name);
        let (has_result, result, starters) = match self {
            Self::Leader => (elects(first).is_some(), "a final leader", Starters::Exactly(1)),
            Self::Tree => (elects(first).is_some(), "a final leader", Starters::All),
            Self::Names => {
                (first.promises.contains(&Promise::CompactNames), "numbers as names", Starters::All)
            }
        };
        let has_shape = match self {
            Self::Tree => second.shape == Shape::Tree,
            _ => first.shape == second.shape || first.shape == Shape::Connected,
        };
        let cause = if !has_result {
            format!("{a} does not promise {result}")
        } else if !has_shape && second.shape != Shape::Connected {
            format!("{a} does not give it the {} that it needs", second.shape)
        } else if ![Starters::Any, starters].contains(&second.starters) {
            "it would have the wrong number of initiators".to_owned()
        } else if first.endless.or(second.endless).is_some() {
            "a stage is endless".to_owned()
        } else if second.timing != Timing::Asynchronous {
            "it relies on timing, and nodes enter it at different times".to_owned()
        } else {
            return Ok(());
        };
        Err(Refusal::new(format!("{b} cannot follow {a}: {cause}"), "choose another for one stage"))
    }
}

fn elects(spec: &Spec) -> Option<Winner> {
    spec.promises.iter().find_map(|promise| match *promise {
        Promise::Leader(winner) => Some(winner),
        _ => None,
    })
}

fn is_tree(promise: &Promise) -> bool {
    matches!(promise, Promise::SpanningTree | Promise::MinimumSpanningTree)
}
