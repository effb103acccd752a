//! The marks that one trial gives.

use serde::{Serialize, Serializer};

/// One of the trials of a [`Grade`](super::Grade).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GradedTrial {
    /// What it tries, and on which network.
    pub name: String,
    /// That of its first run that failed, or `ok`. It is `error` if the program broke its contract,
    /// `timeout` if time ran out, and `incomplete`, which is no failure, if a check ran out of states.
    pub verdict: String,
    /// The points that it gave.
    #[serde(serialize_with = "whole")]
    pub points: f64,
    /// The points that it could have given.
    #[serde(serialize_with = "whole")]
    pub out_of: f64,
    /// The reasons for a failure.
    pub violations: Vec<String>,
    /// The command that shows it.
    pub replay: String,
}

impl GradedTrial {
    /// Whether it counts against the program.
    pub fn has_failed(&self) -> bool {
        !self.violations.is_empty()
    }
}

/// Writes 2 and not 2.0.
pub(super) fn whole<S: Serializer>(&points: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match points.fract() == 0.0 {
        true => serializer.serialize_u64(points as u64),
        false => serializer.serialize_f64(points),
    }
}
