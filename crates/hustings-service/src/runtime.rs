//! Checking for a suitable tokio runtime at the start, so that a missing one gives an error instead
//! of a dead task.

use std::panic::{UnwindSafe, catch_unwind};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::error::Error;

/// The current runtime, if it has timers.
pub(crate) fn with_timers() -> Result<Handle, Error> {
    let runtime = Handle::try_current().map_err(|_| Error::NoRuntime)?;
    probe(|| drop(tokio::time::sleep(Duration::ZERO)))?;
    Ok(runtime)
}

/// The current runtime, if it has timers and sockets.
pub(crate) fn with_sockets() -> Result<Handle, Error> {
    let runtime = with_timers()?;
    #[cfg(unix)]
    probe(|| drop(tokio::net::UnixStream::pair()))?;
    Ok(runtime)
}

/// Tokio tells of a driver that is not enabled only by panicking at its first use. Where a panic
/// aborts, there is nothing to catch, and the node is left to meet tokio's own message.
fn probe(first_use: impl FnOnce() + UnwindSafe) -> Result<(), Error> {
    match cfg!(panic = "unwind") {
        true => catch_unwind(first_use).map_err(|_| Error::NoRuntime),
        false => Ok(()),
    }
}
