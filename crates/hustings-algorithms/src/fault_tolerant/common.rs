//! What the elections that survive crashes have in common.

use std::time::Duration;

use hustings_core::{Family, Shape, Spec};

pub(super) fn spec(name: &'static str) -> Spec {
    Spec::new(name)
        .family(Family::FaultTolerant)
        .example("complete:5")
        .shape(Shape::Complete)
        .endless(Duration::from_secs(10))
}
