//! An algorithm or a program that runs as it is, but is verified against a [`Problem`] or by a
//! judge.

use std::sync::Arc;

use hustings_core::{
    Algorithm, Bound, Context, Ending, Facts, Instance, Message, Port, Promise, Protocol, Quantity,
    Spec,
};
use hustings_runtime::{Plan, Record};
use hustings_topology::Network;

use super::Problem;
use crate::any::{Demands, Erased, Running};
use crate::boxed::AnyMachine;
use crate::knows::Knows;
use crate::program::{Judge, JudgeCommand};
use crate::{AnyAlgorithm, Clock, Program, Refusal};

struct Held {
    subject: AnyAlgorithm,
    /// Takes the place of the subject's own needs and promises.
    problem: Option<Problem>,
    judge: Option<Arc<Judge>>,
}

impl AnyAlgorithm {
    /// The same algorithm, whose outputs the program that a shell runs as `command` is to judge.
    pub fn judged_by(self, command: &str) -> Self {
        let judge = Some(Judge::new(JudgeCommand { command: command.to_owned(), folder: None }));
        Self(Arc::new(Held { subject: self, problem: None, judge }))
    }
}

impl Program {
    /// Holds it to the problem that `entry` solves, and to that one's upper bound on all messages,
    /// whatever it claims for itself. Its nodes are told only what those of `entry` are.
    pub fn held_to(self, entry: AnyAlgorithm) -> Result<AnyAlgorithm, Refusal> {
        Ok(Problem::of(entry)?.set_for(self.into()))
    }
}

impl Problem {
    /// Holds `subject` to it, whatever that claims for itself.
    pub fn set_for(&self, subject: AnyAlgorithm) -> AnyAlgorithm {
        let subject = subject.0.program().map_or(subject.clone(), |it| {
            it.under(self.spec.clone(), self.knows, self.rules).into()
        });
        let judge = self.amendments.judge.clone().map(Judge::new);
        AnyAlgorithm(Arc::new(Held { subject, problem: Some(self.clone()), judge }))
    }

    /// Stands in for a program, so that trials can be planned and refused before any is started.
    pub fn unattempted(&self) -> AnyAlgorithm {
        let mut problem = self.clone();
        // No judge is asked about it. Every run is held to its end anyway, so this adds nothing.
        problem
            .spec
            .promises
            .extend(problem.spec.promises.is_empty().then_some(Promise::Termination));
        let subject = AnyAlgorithm::from(Idle);
        AnyAlgorithm(Arc::new(Held { subject, problem: Some(problem), judge: None }))
    }
}

impl Erased for Held {
    fn spec(&self) -> Spec {
        let mut spec =
            self.problem.as_ref().map_or_else(|| self.subject.spec(), |it| it.spec.clone());
        if let Some(judge) = &self.judge {
            spec.judge = Some(judge.clone());
        }
        spec
    }

    fn knows(&self) -> Knows {
        self.problem.as_ref().map_or_else(|| self.subject.0.knows(), |problem| problem.knows)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let Some(problem) = &self.problem else { return self.subject.0.bounds(facts) };
        Vec::from_iter(problem.bound(facts).map(|most| Quantity::Messages.at_most(most)))
    }

    fn set(&self, key: &str, value: &str) -> Result<AnyAlgorithm, Refusal> {
        let (problem, judge) = (self.problem.clone(), self.judge.clone());
        Ok(AnyAlgorithm(Arc::new(Self {
            subject: self.subject.0.set(key, value)?,
            problem,
            judge,
        })))
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let Some(Problem { entry, spec, .. }) = &self.problem else {
            return self.subject.0.admit(instance);
        };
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
        let problem = self.problem.as_ref().filter(|_| self.program().is_some());
        let problem = problem.map(|problem| format!("{} ", problem.arguments)).unwrap_or_default();
        let judge = self.judge.as_ref().map(|judge| judge.command.option()).unwrap_or_default();
        format!("{problem}{}{judge}", self.subject.arguments())
    }

    fn judge(&self) -> Option<&Judge> {
        self.judge.as_deref().or(self.subject.0.judge())
    }

    fn program(&self) -> Option<&Program> {
        self.subject.0.program()
    }

    fn demands(&self) -> Option<Demands> {
        let Some(problem) = &self.problem else { return self.subject.0.demands() };
        Some(Demands { elects: problem.elects(), no_timers: problem.rules.no_timers })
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
