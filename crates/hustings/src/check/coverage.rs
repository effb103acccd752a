//! Saying how far a verdict reaches.

use hustings_check::{Scenario, Starts, Survey, WATCHED_FOR_HUNGER};
use hustings_core::{Promise, Timing};
use serde::Serialize;

use crate::AnyAlgorithm;

/// What a check did and did not try, each as a phrase for people.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// What differs between the runs that were searched.
    pub varied: Vec<String>,
    /// What is the same in them all, or was cut off.
    pub not_varied: Vec<String>,
    /// What a single run is held to, and these were not.
    pub not_verified: Vec<String>,
}

impl Coverage {
    pub(super) fn new(scenario: &Scenario<'_>, survey: &Survey, algorithm: &AnyAlgorithm) -> Self {
        let mut coverage = Self::default();
        coverage.network(scenario, algorithm);
        coverage.starts(scenario);
        coverage.time_and_chance(scenario, survey);
        coverage.faults(scenario);
        coverage.promises(scenario, survey);
        coverage
    }

    fn vary(&mut self, what: impl Into<String>) {
        self.varied.push(what.into());
    }

    fn fix(&mut self, what: impl Into<String>) {
        self.not_varied.push(what.into());
    }

    fn network(&mut self, scenario: &Scenario<'_>, algorithm: &AnyAlgorithm) {
        let knows = algorithm.0.knows();
        let weights = if knows.weights { " and weights" } else { "" };
        self.fix(format!("the topology, with its ports{weights}"));
        if knows.ids {
            let ids = named(scenario, 0..scenario.network.nodes());
            self.fix(format!("the layout of ids: {ids}"));
        }
        if scenario.reorder {
            self.vary("the order of deliveries, with overtaking on every link");
        } else {
            self.vary("the order of deliveries");
            self.fix("the order on each link");
        }
    }

    fn starts(&mut self, scenario: &Scenario<'_>) {
        let Starts { ref candidates, least, most, together } = scenario.starts;
        if least == candidates.len() {
            self.fix(format!("who is told to start: {}", named(scenario, candidates.clone())));
        } else if least == most {
            self.vary(format!("who starts: any {most} of the nodes"));
        } else {
            self.vary("who starts: any of the nodes, one or more");
        }
        match (together, most) {
            (_, 1) => {}
            (true, _) => self.vary("the order of the starts, which precede all deliveries"),
            (false, _) => self.vary("when each starts"),
        }
    }

    fn time_and_chance(&mut self, scenario: &Scenario<'_>, survey: &Survey) {
        match (survey.timers, scenario.spec.timing) {
            (false, _) => {}
            (true, Timing::Timeouts) => {
                self.vary("the order in which timers run out");
                self.fix("that a timer runs out only when no message is on its way");
            }
            (true, _) => self.vary("when each timer runs out"),
        }
        let (widest, tried) = (survey.widest_draw, scenario.draws);
        if widest > tried {
            self.vary(format!("each random draw, over {tried} of its values"));
            self.fix(format!("the other values of draws from up to {widest}"));
        } else if widest > 0 {
            self.vary("each random draw, over all its values");
        }
        if survey.cut > 0 {
            self.fix(format!("what follows round {}", scenario.rounds));
        }
    }

    fn faults(&mut self, scenario: &Scenario<'_>) {
        if scenario.lossy {
            self.vary("which messages are lost");
        } else {
            self.fix("that no message is lost");
        }
        let [down, mortal] =
            [&scenario.down, &scenario.mortal].map(|nodes| named(scenario, nodes.clone()));
        if !mortal.is_empty() {
            self.vary(format!("whether and when these crash: {mortal}"));
        }
        if !down.is_empty() {
            self.fix(format!("that these are down from the beginning: {down}"));
        } else if mortal.is_empty() {
            self.fix("that no node crashes");
        }
    }

    fn promises(&mut self, scenario: &Scenario<'_>, survey: &Survey) {
        let mut skip = |what: &str| self.not_verified.push(what.to_owned());
        skip("bounds on time");
        if survey.tallied_states.is_none() {
            skip("bounds on messages");
        }
        let serves = scenario.spec.promises.contains(&Promise::EveryRequestServed);
        if serves && scenario.network.nodes() > WATCHED_FOR_HUNGER {
            skip(&format!("starvation beyond the first {WATCHED_FOR_HUNGER} nodes"));
        }
    }
}

/// The ids of the first few of `nodes`.
fn named(scenario: &Scenario<'_>, nodes: impl IntoIterator<Item = usize>) -> String {
    const SHOWN: usize = 16;
    let mut ids = nodes.into_iter().map(|node| scenario.network.ids()[node].to_string());
    let shown: Vec<String> = ids.by_ref().take(SHOWN).collect();
    shown.join(",") + if ids.next().is_some() { ",..." } else { "" }
}
