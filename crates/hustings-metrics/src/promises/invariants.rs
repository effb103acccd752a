//! The invariants that the author of an algorithm has defined.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hustings_core::Invariant;

use crate::scene::Scene;
use crate::{Cause, Flaw};

/// A flaw for each of the `invariants` that does not hold now.
pub(crate) fn broken(scene: Scene<'_>, invariants: &[Invariant]) -> Vec<Flaw> {
    if invariants.is_empty() {
        return Vec::new();
    }
    let nodes: Vec<_> = scene.nodes().map(|(_, id, standing)| standing.reported(id)).collect();
    let breach = |invariant: &Invariant| {
        let what = match catch_unwind(AssertUnwindSafe(|| invariant.holds(&nodes))) {
            Ok(true) => return None,
            Ok(false) => "was broken",
            Err(_) => "panicked",
        };
        let name = invariant.name;
        Some(Cause::Invariant(name).told(format!("the invariant `{name}` {what}")))
    };
    invariants.iter().filter_map(breach).collect()
}
