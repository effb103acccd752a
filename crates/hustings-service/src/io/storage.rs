//! What survives a restart.

use std::io;

use futures::future::BoxFuture;
use hustings_proto::Record;

/// Where a node keeps its [`Record`].
pub(crate) trait Storage: Send {
    /// Replaces the record, all or nothing, and resolves once the new one would survive a power
    /// cut. There is one write at a time. After a failure the node tries again.
    fn store(&mut self, record: Record) -> BoxFuture<'static, io::Result<()>>;
}
