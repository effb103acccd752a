//! A protocol in any language. `docs/any-language.md` has the contract.

mod claims;
mod node;
mod pool;
mod process;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hustings_core::{
    Bound, Ending, Facts, Instance, Port, Promise, Quantity, Seat, Shape, Spec, Timing,
};
use hustings_runtime::{Plan, Record, simulate_inline};
use hustings_topology::Network;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::claims::Claims;
use self::node::{Node, Setting};
use self::pool::Pool;
use crate::any::{Erased, Knows, Running, run_tasks};
use crate::boxed::AnyMachine;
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
    /// The algorithm to which it is held.
    entry: Option<AnyAlgorithm>,
}

/// What a [`Program`] did in place of answering as it should, and when.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProgramError(String);

impl ProgramError {
    fn new(command: &str, when: &str, did: &str) -> Self {
        Self(format!("{when}, the program `{}` {did}", excerpt(command)))
    }
}

impl Program {
    /// Has a shell run `command`, and asks it what it needs and promises.
    pub fn start(command: &str) -> Result<Self, ProgramError> {
        let fail =
            |did: String| ProgramError::new(command, r#"on the call `{"call":"spec"}`"#, &did);
        let (pool, line) = Pool::open(command).map_err(fail)?;
        let blame = |why: String| fail(format!("answered `{}`, but {why}", excerpt(&line)));
        let claims: Claims = read(&line).map_err(blame)?;
        let name = pool.name(claims.name.as_deref().unwrap_or("program")).map_err(blame)?;
        let refused = |refusal: Refusal| blame(excerpt(&refusal.to_string()));
        let (spec, knows) = (claims.spec(name).map_err(refused)?, claims.knows().map_err(refused)?);
        Ok(Self { pool: Arc::new(pool), spec, knows, entry: None })
    }

    /// Holds it to the needs and the promises of `entry`, and to the upper bound on all its messages,
    /// whatever it claims for itself. Its nodes are told only what those of `entry` are.
    pub fn held_to(self, entry: AnyAlgorithm) -> Result<Self, Refusal> {
        let (mut spec, mut knows) = (entry.spec(), entry.0.knows());
        if spec.timing == Timing::Clocks {
            let cause = format!("{} reads clocks, and a program has none", spec.name);
            return Err(Refusal::new(cause, "hold it to another algorithm"));
        }
        // This one counts from messages of a certain kind, and a program names its own.
        spec.promises.retain(|&promise| promise != Promise::OvertakenOnce);
        spec.parameters.clear();
        // The degree gives it away.
        knows.size |= matches!(spec.shape, Shape::Complete | Shape::Chordal);
        Ok(Self { spec, knows, entry: Some(entry), ..self })
    }

    /// Gives it this name in reports, in place of its own.
    pub fn called(mut self, name: &'static str) -> Self {
        self.spec.name = name;
        self
    }

    /// How a command line names it.
    pub(crate) fn arguments(&self) -> String {
        let entry = self.entry.as_ref().map(|entry| format!("{} ", entry.spec().name));
        let command = shell_escape::unix::escape(self.pool.command.as_str().into());
        format!("{}--exec {command}", entry.unwrap_or_default())
    }

    /// The error that has ended the runs since [`forgive`](Self::forgive), if one has.
    pub(crate) fn error(&self) -> Option<ProgramError> {
        lock(&self.pool.error).clone()
    }

    pub(crate) fn forgive(&self) {
        *lock(&self.pool.error) = None;
    }

    /// Tells of an answer that depends on more than its call.
    pub(crate) fn audit(&self) -> Option<String> {
        self.pool.audit()
    }

    fn machines(&self, network: &Network, remembers: bool) -> Vec<AnyMachine> {
        let ticks_a_millisecond = if self.spec.timing == Timing::Synchronous { 1.0 } else { 1e6 };
        let machine = |(node, &id)| {
            let (pool, knows) =
                (Arc::clone(&self.pool), self.told(&network.seat(node)).to_string());
            AnyMachine::new(Node::new(Setting { pool, id, knows, ticks_a_millisecond, remembers }))
        };
        network.ids().iter().enumerate().map(machine).collect()
    }

    fn told(&self, seat: &impl Seat) -> Value {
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

    /// A bound that moves with what nodes report is left out: the program could report anything.
    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let fixed = self.entry.as_ref().and_then(|entry| entry.fixed_bound(facts));
        fixed.map(|bound| Quantity::Messages.at_most(bound)).into_iter().collect()
    }

    fn set(&self, key: &str, _: &str) -> Result<AnyAlgorithm, Refusal> {
        Err(Refusal::unknown("parameter", key, []))
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        self.entry.iter().try_for_each(|entry| entry.0.admit(instance))
    }

    fn run_inline(&self, plan: Plan) -> Record {
        let machines = self.machines(&plan.network, false);
        simulate_inline(plan, machines)
    }

    fn run_tasks(&self, plan: Plan, clock: Clock) -> Running {
        run_tasks(self.machines(&plan.network, false), plan, clock)
    }

    fn boxed(&self, network: &Network) -> Result<Vec<AnyMachine>, Ending> {
        Ok(self.machines(network, true))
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

fn read<T: DeserializeOwned>(line: &str) -> Result<T, String> {
    if !line.trim_start().starts_with('{') {
        return Err("that is not a JSON object; print anything else to stderr".to_owned());
    }
    serde_json::from_str(line).map_err(|error| {
        let what = if error.is_data() { "breaks the contract" } else { "is not JSON" };
        format!("that {what}: {}", excerpt(&error.to_string().replace(" at line 1 ", " at ")))
    })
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
