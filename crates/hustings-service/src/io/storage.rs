//! What survives a restart.

use std::io;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use hustings_proto::Record;

/// Where a node keeps its [`Record`].
pub(crate) trait Storage: Send {
    /// Replaces the record, all or nothing, and resolves once the new one would survive a power
    /// cut. There is one write at a time. After a failure the node tries again.
    fn store(&mut self, record: Record) -> BoxFuture<'static, io::Result<()>>;

    /// Now and then, why the next write would fail or what is stored is lost, if so. A voter under
    /// a steady leader may not write for months.
    fn troubles(&self) -> BoxStream<'static, Option<String>> {
        stream::pending().boxed()
    }
}
