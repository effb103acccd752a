//! A protocol in any language. `docs/any-language.md` has the contract.

mod answer;
mod claims;
mod error;
mod json;
mod judge;
mod node;
mod pool;
mod process;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures::FutureExt;
use hustings_core::{Bound, BreachKind, Ending, Facts, Instance, Port, Seat, Spec};
use hustings_metrics::{Cause, Flaw};
use hustings_runtime::{Plan, Record, simulate_inline};
use hustings_topology::Network;
use serde_json::json;

pub use self::claims::Claims;
pub(crate) use self::error::FailedRun;
use self::error::Misdeed;
pub use self::error::ProgramError;
pub(crate) use self::judge::Judge;
pub use self::judge::JudgeCommand;
use self::node::{Node, Setting};
use self::pool::Pool;
use crate::any::{Erased, Knows, Running, run_tasks};
use crate::boxed::AnyMachine;
use crate::problem::{Problem, Rules};
use crate::replay::typed;
use crate::{AnyAlgorithm, Clock, Refusal};

const EXCERPT_BYTES: usize = 300;

/// A protocol in any language: a command that answers a line of JSON with a line of JSON.
///
/// A [`Run`](crate::Run) takes it as it does any algorithm. Its processes are killed when the last
/// clone is dropped, and when this process ends in any way. It needs a Unix shell.
#[derive(Clone)]
pub struct Program {
    pool: Arc<Pool>,
    spec: Spec,
    knows: Knows,
    rules: Rules,
}

impl Program {
    /// Has a shell run `command`, and asks it what it needs and promises.
    pub fn start(command: &str) -> Result<Self, ProgramError> {
        Self::start_until(command, None)
    }

    /// With a `deadline` it is to be graded: its stderr is kept from the terminal, and each of its
    /// answers is remembered.
    pub(crate) fn start_until(
        command: &str,
        deadline: Option<Instant>,
    ) -> Result<Self, ProgramError> {
        let start = || {
            let (pool, line) = Pool::open(command, deadline)?;
            let blame = |why: String| Misdeed::answered(&line, &why);
            let (name, claims) = Claims::read(&line).map_err(blame)?;
            let name = pool.names.get(name.as_deref().unwrap_or("program")).map_err(blame)?;
            let (spec, knows) = Claims::blank(name);
            let (spec, knows) =
                claims.amend(spec, knows).map_err(|it| blame(excerpt(&it.to_string())))?;
            Ok(Self { pool: Arc::new(pool), spec, knows, rules: Rules::default() })
        };
        start().map_err(|misdeed: Misdeed| {
            let breach = misdeed.breach(command, r#"on the call `{"call":"spec"}`"#);
            ProgramError { breach: Box::new(breach), run: None }
        })
    }

    /// Holds it to the problem that `entry` solves, and to that one's upper bound on all messages,
    /// whatever it claims for itself. Its nodes are told only what those of `entry` are.
    pub fn held_to(self, entry: AnyAlgorithm) -> Result<AnyAlgorithm, Refusal> {
        Ok(Problem::of(entry)?.set_for(self.into()))
    }

    /// The same program, told and limited as `problem` says.
    pub(crate) fn under(&self, problem: &Problem) -> Self {
        let (spec, knows, rules) = (problem.spec.clone(), problem.knows, problem.rules);
        Self { pool: Arc::clone(&self.pool), spec, knows, rules }
    }

    /// Gives it this name in reports, in place of its own.
    pub fn called(mut self, name: &'static str) -> Self {
        self.spec.name = name;
        self
    }

    pub(crate) fn command(&self) -> &str {
        &self.pool.command
    }

    /// Tells of an answer that depends on more than its call, or that there was no time to look.
    pub(crate) fn audit(&self) -> Option<Flaw> {
        let Misdeed { kind, did, .. } = self.pool.audit().err()?;
        let cause = if kind == BreachKind::Deadline { Cause::Breach(kind) } else { Cause::Impure };
        Some(cause.told(format!("the program {did}")))
    }

    /// The nodes, which add what they send to `bytes`.
    fn machines(
        &self,
        network: &Network,
        remembers: bool,
        bytes: &Arc<AtomicU64>,
    ) -> Vec<AnyMachine> {
        let (timing, rules) = (self.spec.timing, self.rules);
        let machine = |(node, &id)| {
            let (pool, bytes, knows) =
                (Arc::clone(&self.pool), Arc::clone(bytes), self.told(&network.seat(node)));
            AnyMachine::new(Node::new(Setting { pool, id, knows, timing, rules, remembers, bytes }))
        };
        network.ids().iter().enumerate().map(machine).collect()
    }

    fn told(&self, seat: &impl Seat) -> String {
        let (knows, ports) = (self.knows, Port::all(seat.degree()));
        let mut told = json!({ "degree": seat.degree() });
        if knows.ids {
            told["id"] = seat.id().0.into();
        }
        if knows.size {
            told["size"] = seat.size().into();
        }
        if knows.neighbours {
            told["neighbours"] = ports.clone().map(|port| seat.neighbour(port).0).collect();
        }
        if knows.weights {
            told["weights"] = ports.map(|port| seat.weight(port)).collect();
        }
        if knows.diameter {
            told["diameter"] = seat.diameter().into();
        }
        let mut told = told.to_string();
        // As text, since an input may have numbers that would be rounded on the way.
        if knows.input {
            told.insert_str(told.len() - 1, &format!(r#","input":{}"#, seat.input()));
        }
        told
    }
}

impl From<Program> for AnyAlgorithm {
    fn from(program: Program) -> Self {
        Self(Arc::new(program))
    }
}

impl Erased for Program {
    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn knows(&self) -> Knows {
        self.knows
    }

    fn bounds(&self, _: &Facts) -> Vec<Bound> {
        Vec::new()
    }

    fn set(&self, key: &str, _: &str) -> Result<AnyAlgorithm, Refusal> {
        Err(Refusal::unknown("parameter", key, []))
    }

    fn admit(&self, _: &Instance<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn run_inline(&self, plan: Plan) -> Record {
        let bytes = Arc::default();
        let machines = self.machines(&plan.network, false, &bytes);
        counted(simulate_inline(plan, machines), &bytes)
    }

    fn run_tasks(&self, plan: Plan, clock: Clock) -> Running {
        let bytes = Arc::default();
        let running = run_tasks(self.machines(&plan.network, false, &bytes), plan, clock);
        running.map(move |record| Some(counted(record?, &bytes))).boxed()
    }

    fn boxed(&self, network: &Network) -> Result<Vec<AnyMachine>, Ending> {
        Ok(self.machines(network, true, &Arc::default()))
    }

    fn arguments(&self) -> String {
        typed(("exec", self.pool.command.clone()))
    }

    fn program(&self) -> Option<&Program> {
        Some(self)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.pool.command).finish()
    }
}

fn counted(mut record: Record, bytes: &AtomicU64) -> Record {
    record.tally.bytes = Some(bytes.load(Ordering::Relaxed));
    record
}

fn excerpt(text: &str) -> String {
    plain(text.trim(), EXCERPT_BYTES)
}

/// About the first `bytes` of a program's text, with nothing that a terminal would act on.
fn plain(text: &str, bytes: usize) -> String {
    let kept = text.char_indices().take_while(|&(at, _)| at < bytes);
    let kept: String = kept.map(|(_, it)| if it.is_control() { ' ' } else { it }).collect();
    if text.len() > bytes { kept + "…" } else { kept }
}

/// Nothing that is done under these locks can leave their contents half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
