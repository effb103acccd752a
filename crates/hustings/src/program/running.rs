//! A program as an algorithm that a run can take.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::FutureExt;
use hustings_core::{Bound, Ending, Facts, Instance, Port, Spec, Surroundings};
use hustings_runtime::{Plan, Record, simulate_inline};
use hustings_topology::Network;
use serde_json::json;

use super::Program;
use super::node::{Node, Setting};
use crate::any::{Erased, Running, boxed_all, run_tasks};
use crate::boxed::AnyMachine;
use crate::knows::Knows;
use crate::shell::typed;
use crate::{AnyAlgorithm, Clock, Refusal};

impl Program {
    /// The nodes, which add what they send to `bytes`.
    fn machines(&self, network: &Network, remembers: bool, bytes: &Arc<AtomicU64>) -> Vec<Node> {
        let (timing, rules) = (self.spec.timing, self.rules);
        let machine = |(node, &id)| {
            let (pool, bytes, knows) =
                (Arc::clone(&self.pool), Arc::clone(bytes), self.told(&network.surroundings(node)));
            Node::new(Setting { pool, id, knows, timing, rules, remembers, bytes })
        };
        network.ids().iter().enumerate().map(machine).collect()
    }

    fn told(&self, node: &impl Surroundings) -> String {
        let (knows, ports) = (self.knows, Port::all(node.degree()));
        let mut told = json!({ "degree": node.degree() });
        if knows.ids {
            told["id"] = node.id().0.into();
        }
        if knows.size {
            told["size"] = node.size().into();
        }
        if knows.neighbours {
            told["neighbours"] = ports.clone().map(|port| node.neighbour(port).0).collect();
        }
        if knows.weights {
            told["weights"] = ports.map(|port| node.weight(port)).collect();
        }
        if knows.diameter {
            told["diameter"] = node.diameter().into();
        }
        let mut told = told.to_string();
        // As text, since an input may have numbers that would be rounded on the way.
        if knows.input {
            told.insert_str(told.len() - 1, &format!(r#","input":{}"#, node.input()));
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
        Ok(boxed_all(self.machines(network, true, &Arc::default())))
    }

    fn arguments(&self) -> String {
        typed(("exec", self.pool.command.clone()))
    }

    fn program(&self) -> Option<&Program> {
        Some(self)
    }
}

fn counted(mut record: Record, bytes: &AtomicU64) -> Record {
    record.tally.bytes = Some(bytes.load(Ordering::Relaxed));
    record
}
