//! The limit on open files, which a node raises for its clients and not for its command.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Far more than a node's clients can use.
const ENOUGH: u64 = 65_536;

static INHERITED: OnceLock<u64> = OnceLock::new();

/// Raises the soft limit as far as the hard one allows. If that fails, the node takes fewer clients.
pub(crate) fn raise_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = maximum.map_or(ENOUGH, |hard| hard.min(ENOUGH));
    if let Some(soft) = current.filter(|&soft| soft < raised) {
        INHERITED.get_or_init(|| soft);
        set_limit(raised);
    }
}

/// The watchdog's flag that undoes that. A program that calls `select` can fail under a higher limit.
pub(super) fn flag() -> Option<String> {
    INHERITED.get().map(|soft| format!("--open-files={soft}"))
}

pub(super) fn set_limit(soft: u64) {
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: Some(soft), ..getrlimit(Resource::Nofile) });
}
