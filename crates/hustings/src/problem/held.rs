//! An algorithm or a program that runs as it is, but is judged by a [`Problem`].

use std::sync::Arc;

use hustings_core::{
    Algorithm, Bound, Context, Ending, Facts, Instance, Message, Port, Protocol, Quantity, Spec,
};
use hustings_runtime::{Plan, Record};
use hustings_topology::Network;

use super::Problem;
use crate::any::{Erased, Knows, Running};
use crate::boxed::AnyMachine;
use crate::{AnyAlgorithm, Clock, Program, Refusal};

struct Held {
    subject: AnyAlgorithm,
    problem: Problem,
}

impl Problem {
    /// Holds `subject` to it, whatever that claims for itself.
    pub fn set_for(&self, subject: AnyAlgorithm) -> AnyAlgorithm {
        let subject = subject.0.program().map_or(subject.clone(), |it| it.under(self).into());
        AnyAlgorithm(Arc::new(Held { subject, problem: self.clone() }))
    }

    /// Stands in for a program, so that trials can be planned and refused before any is started.
    pub fn unattempted(&self) -> AnyAlgorithm {
        self.set_for(AnyAlgorithm::boxed(Idle))
    }
}

impl Erased for Held {
    fn spec(&self) -> Spec {
        self.problem.spec.clone()
    }

    fn knows(&self) -> Knows {
        self.problem.knows
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        Vec::from_iter(self.problem.bound(facts).map(|most| Quantity::Messages.at_most(most)))
    }

    fn set(&self, key: &str, _: &str) -> Result<AnyAlgorithm, Refusal> {
        Err(Refusal::unknown("parameter", key, []))
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let Problem { entry, spec, .. } = &self.problem;
        let entry = entry.as_ref().filter(|entry| entry.spec().shape == spec.shape);
        entry.map_or(Ok(()), |entry| entry.0.admit(instance))
    }

    fn run_inline(&self, plan: Plan) -> Record {
        self.subject.0.run_inline(plan)
    }

    fn run_tasks(&self, plan: Plan, clock: Clock) -> Running {
        self.subject.0.run_tasks(plan, clock)
    }

    fn boxed(&self, network: &Network) -> Result<Vec<AnyMachine>, Ending> {
        self.subject.0.boxed(network)
    }

    fn arguments(&self) -> String {
        match self.program() {
            Some(program) => format!("{} {}", self.problem.arguments, program.arguments()),
            None => self.subject.arguments(),
        }
    }

    fn program(&self) -> Option<&Program> {
        self.subject.0.program()
    }

    fn problem(&self) -> Option<&Problem> {
        Some(&self.problem)
    }
}

/// An algorithm that does nothing. It is its own node, and its own message.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Idle;

impl Message for Idle {
    fn kind(&self) -> &'static str {
        "idle"
    }
}

impl Protocol for Idle {
    type Message = Self;

    fn start(&mut self, _: &mut Context<'_, Self>) {}

    fn receive(&mut self, _: Port, _: Self, _: &mut Context<'_, Self>) {}
}

impl Algorithm for Idle {
    type Knows = ();
    type Node = Self;

    fn spec(&self) -> Spec {
        Spec::new("idle")
    }

    fn node(&self, (): ()) -> Self {
        Self
    }
}
