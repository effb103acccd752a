//! Runs under faults: what each fault does, the elections that survive them, and those that do not.

mod drivers;
mod elections;
mod flawed_raft;
mod promises;

use std::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
