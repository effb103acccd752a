//! What a program did in place of answering as it should.

use std::time::Duration;

use hustings_core::{Breach, BreachKind};

use super::text::{MOST_LINE_BYTES, excerpt};

/// What a program did wrong, before it is known where.
#[derive(Clone, Debug)]
pub(super) struct Misdeed {
    pub(super) kind: BreachKind,
    /// A phrase that follows the program's name.
    pub(super) did: String,
    pub(super) stderr: String,
}

impl Misdeed {
    pub(super) fn new(kind: BreachKind, did: impl Into<String>) -> Self {
        Self { kind, did: did.into(), stderr: String::new() }
    }

    /// It gave this `line`, which is against the contract.
    pub(super) fn answered(line: &str, why: &str) -> Self {
        Self::new(BreachKind::Contract, format!("answered `{}`, but {why}", excerpt(line)))
    }

    pub(super) fn silent_for(patience: Duration) -> Self {
        let did = format!("gave no answer within {patience:?}; does it flush each line?");
        Self::new(BreachKind::Hang, did)
    }

    pub(super) fn long_line() -> Self {
        let did = format!("wrote a line of more than {} MiB", MOST_LINE_BYTES >> 20);
        Self::new(BreachKind::Contract, did)
    }

    pub(super) fn breach(self, command: &str, when: &str) -> Breach {
        let words = format!("{when}, the program `{}` {}", excerpt(command), self.did);
        Breach { kind: self.kind, words, stderr: self.stderr }
    }
}
