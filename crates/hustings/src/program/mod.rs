//! A protocol in any language. `docs/any-language.md` has the contract.

mod answer;
mod claims;
mod json;
mod judge;
mod misdeed;
mod names;
mod node;
mod pool;
#[cfg_attr(target_family = "wasm", path = "process_in_browser.rs")]
mod process;
mod running;
mod start;
mod sync;
mod text;

use std::fmt;
use std::sync::Arc;

use hustings_core::{BreachKind, Spec};
use hustings_metrics::{Cause, Flaw};

pub use self::claims::Claims;
pub(crate) use self::judge::Judge;
pub use self::judge::JudgeCommand;
use self::misdeed::Misdeed;
pub(crate) use self::node::Rules;
use self::pool::Pool;
use crate::knows::Knows;

/// A protocol in any language: a command that answers a line of JSON with a line of JSON.
///
/// A [`Run`](crate::Run) takes it as it does any algorithm. Its processes are killed when the last
/// clone is dropped, and when this process ends in any way. It needs a Unix shell.
///
/// A program's default budget of messages and timeouts is 20,000, plus twice any bound, plus 100
/// for each node and each link. An endless one gets 1,000 for each node, each link and each second.
/// A program that is held to a bound and may set no timer gets that bound, plus 1,000.
#[derive(Clone)]
pub struct Program {
    pool: Arc<Pool>,
    spec: Spec,
    knows: Knows,
    rules: Rules,
}

impl Program {
    /// The same program, told and limited as a problem says.
    pub(crate) fn under(&self, spec: Spec, knows: Knows, rules: Rules) -> Self {
        Self { pool: Arc::clone(&self.pool), spec, knows, rules }
    }

    /// Gives it this name in reports, in place of its own.
    pub fn called(mut self, name: &'static str) -> Self {
        self.spec.name = name;
        self
    }

    /// Keeps its stderr from the terminal from now on.
    pub(crate) fn hush(&self) {
        self.pool.hush();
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
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.pool.command).finish()
    }
}
