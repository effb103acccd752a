//! Grading a program: testing in many trials whether it solves a problem, and giving marks.
//! `docs/grading.md` describes it.

mod feedback;
mod marking;
mod marks;
mod trials;

use std::time::Duration;

use hustings_core::BreachKind;
use hustings_metrics::Cause;
use serde::Serialize;
use web_time::Instant;

pub use self::feedback::Feedback;
use self::marking::{Failure, Outcome};
pub use self::marks::GradedTrial;
use self::marks::whole;
pub use self::trials::{Method, PlannedTrial};
use crate::problem::Problem;
use crate::{AnyAlgorithm, Error, Program, ProgramError, Refusal, Run};

const AUDIT: &str = "the same answers from a fresh process";

/// A problem, and the trials that give points for solving it.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// What people call it.
    pub name: String,
    /// How long all the trials of one program may take, by the wall clock.
    pub time_limit: Duration,
    problem: Problem,
    trials: Vec<PlannedTrial>,
    /// Whether the trials are the usual ones, which all ask much the same.
    are_usual: bool,
}

/// What [`Program::grade`] found. Serialised, it is the JSON of `hustings grade`.
///
/// # An algorithm's problem
///
/// It asks for less than the catalogue's own version of the algorithm does:
///
/// - An election need not report the names or the tree that ours leaves behind, and GHS may elect
///   any node.
/// - A node that a message wakes may stand for election. So in the algorithm's bound, k is n.
/// - On a graph the result may be announced along every link, so that bound gains 2e.
/// - A bound that rests on what nodes report, such as their rounds or meals, is left out.
///
/// # The usual trials
///
/// Each gives one point. They begin with random runs at several sizes, few initiators, late starts,
/// shuffled ports and slow links, and end with a check. An endless election has crashes, restarts
/// and chaos instead.
///
/// | If the problem | Then the trials |
/// |---|---|
/// | does not need FIFO links | let messages overtake, in runs and in the check |
/// | is on any connected graph | take random graphs, paths, stars, rings, grids and complete graphs |
/// | has ids | draw them from 1 to 10n or 100, and try the worst layouts of 1 to n on a large network |
/// | has a bound | reach a size at which the next worse growth breaks it, such as 512 nodes for n log n on a ring |
/// | has a bound that is loose on random ids, and draws nothing | hold the mean to three times that of our own algorithm, on the same seeds |
/// | is not endless, synchronous or about meals | refuse timers |
/// | is about meals | require a meal of each node that starts, and refuse one that begins and ends in one step |
/// | is an endless election | require that the leader stays, in the last quarter of a calm run |
/// | is an endless election, and does not take silence for a crash | add duplicates, and delays that outlast a term. Both end by half time |
///
/// After a program has hung once, no more of the usual trials are made, and each counts as failed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Grade {
    /// The algorithm whose problem the program was held to.
    pub algorithm: &'static str,
    /// The name of the assignment, or else that of the algorithm.
    pub assignment: String,
    /// Whether no trial failed.
    pub passed: bool,
    /// The points of the trials that it passed.
    #[serde(serialize_with = "whole")]
    pub points: f64,
    /// The points of all trials.
    #[serde(serialize_with = "whole")]
    pub out_of: f64,
    /// The trials, in the order in which they were made.
    pub trials: Vec<GradedTrial>,
    /// Each different cause of failure, the most telling first.
    pub feedback: Vec<Feedback>,
    /// Whether a trial failed because the judge did, which may be no fault of the program.
    pub judge_failed: bool,
}

impl Program {
    /// [Holds](Self::held_to) a fresh process to the problem of `entry`, on trials that use all that
    /// the entry's needs allow. The result is always the same, unless it takes over a minute.
    pub fn grade(self, entry: AnyAlgorithm) -> Result<Grade, Error> {
        Ok(Assignment::new(Problem::of(entry)?, 1, Vec::new())?.grade(self.command())?)
    }
}

impl Assignment {
    /// These `trials` of `problem`. If there are none, the usual ones, from this `seed` on.
    pub fn new(
        problem: Problem,
        seed: u64,
        mut trials: Vec<PlannedTrial>,
    ) -> Result<Self, Refusal> {
        let are_usual = trials.is_empty();
        if are_usual {
            trials = trials::usual(&problem, seed)?;
        }
        let (name, time_limit) = (problem.spec.name.to_owned(), Duration::from_secs(60));
        Ok(Self { name, time_limit, problem, trials, are_usual })
    }

    /// The names of the trials.
    pub fn trials(&self) -> impl Iterator<Item = &str> {
        self.trials.iter().map(|trial| trial.name.as_str())
    }

    /// Grades the program that a shell runs as `command`. It is an error if that does not start.
    pub fn grade(&self, command: &str) -> Result<Grade, ProgramError> {
        let deadline = Instant::now() + self.time_limit;
        match Program::start_until(command, Some(deadline)) {
            Ok(program) => Ok(self.grade_until(program.into(), deadline)),
            Err(error) if error.breach.kind == BreachKind::Deadline => Ok(self.unstarted(&error)),
            Err(error) => Err(error),
        }
    }

    /// The grade of a program that did not start.
    pub fn unstarted(&self, error: &ProgramError) -> Grade {
        let failure = match error.breach.kind {
            BreachKind::Deadline => self.out_of_time(),
            _ => Failure::of_breach(&error.breach),
        };
        let fail = |trial: &PlannedTrial| trial.marked(Outcome::Failed(Box::new(failure.clone())));
        self.total(self.trials.iter().map(fail).collect())
    }

    /// Grades one of our own algorithms, to show that the trials can be passed. The rules for a
    /// program's single steps, such as that against timers, are not applied to it.
    pub fn grade_own(&self, algorithm: AnyAlgorithm) -> Grade {
        self.grade_until(algorithm, Instant::now() + self.time_limit)
    }

    fn grade_until(&self, subject: AnyAlgorithm, deadline: Instant) -> Grade {
        let subject = self.problem.set_for(subject);
        let audit = || subject.0.program().and_then(Program::audit);
        let (mut marked, mut impurity, mut hang) = (Vec::new(), None, None);
        for planned in &self.trials {
            let run = Run { algorithm: subject.clone(), ..planned.run.clone() }.unaudited();
            let trial = PlannedTrial { run, ..planned.clone() };
            let outcome = hang.clone().map_or_else(|| trial.make(deadline), Outcome::Failed);
            let outcome = match outcome {
                Outcome::Failed(mut failure) => match failure.cause {
                    Cause::Breach(BreachKind::Deadline) => {
                        Outcome::Failed(Box::new(self.out_of_time()))
                    }
                    // Each of the usual trials would only wait for it again.
                    Cause::Breach(BreachKind::Hang) if self.are_usual => {
                        let note =
                            "After that no further trial was made, and each counts as failed.";
                        failure.notes = vec![note.to_owned()];
                        Outcome::Failed(hang.insert(failure).clone())
                    }
                    _ => Outcome::Failed(failure),
                },
                passed => passed,
            };
            marked.push(trial.marked(outcome));
            // Early too, since a program that runs out of time keeps the points that it has won.
            if impurity.is_none() && (marked.len() == 1 || marked.len() == self.trials.len()) {
                impurity = audit();
            }
        }
        if let Some(flaw) = impurity {
            let is_told =
                marked.iter().any(|(_, it)| it.as_ref().is_some_and(|it| it.cause == flaw.cause));
            let mut failure = Failure::of_flaw(flaw, "violated");
            if failure.cause == Cause::Impure {
                // Such a program may have looked at other nodes, so no run of it shows anything.
                marked.iter_mut().for_each(|(trial, _)| trial.points = 0.0);
                failure.notes.push("Such a program gets no points.".to_owned());
            } else {
                failure = self.out_of_time();
            }
            let replay = format!("hustings grade {}", subject.arguments());
            marked.extend((!is_told).then(|| failure.marked(AUDIT, 0.0, replay)));
        }
        self.total(marked)
    }

    fn out_of_time(&self) -> Failure {
        let limit = humantime::format_duration(self.time_limit);
        let words =
            format!("the program ran out of time: all its trials together may take {limit}");
        Failure::of_flaw(Cause::Breach(BreachKind::Deadline).told(words), "timeout")
    }

    fn total(&self, marked: Vec<(GradedTrial, Option<Failure>)>) -> Grade {
        let feedback = feedback::of(&marked);
        let mut failures = marked.iter().filter_map(|(_, failure)| failure.as_ref());
        let judge_failed = failures.any(|it| it.cause == Cause::Breach(BreachKind::Judge));
        let trials: Vec<GradedTrial> = marked.into_iter().map(|(trial, _)| trial).collect();
        // So that 0.1 and 0.2 make 0.3.
        let sum =
            |of: fn(&GradedTrial) -> f64| (trials.iter().map(of).sum::<f64>() * 1e6).round() / 1e6;
        Grade {
            algorithm: self.problem.spec.name,
            assignment: self.name.clone(),
            passed: feedback.is_empty(),
            points: sum(|trial| trial.points),
            out_of: sum(|trial| trial.out_of),
            trials,
            feedback,
            judge_failed,
        }
    }
}
