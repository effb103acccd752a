//! The disk of a node in one process.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use hustings_proto::Record;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::io::Storage;
use crate::sync::lock;

/// Memory that outlives a crash of its node.
#[derive(Clone, Debug, Default)]
pub(super) struct Disk {
    pub(super) record: Arc<Mutex<Option<Record>>>,
    pub(super) delay: watch::Sender<Duration>,
}

impl Storage for Disk {
    fn store(&mut self, record: Record) -> BoxFuture<'static, io::Result<()>> {
        let (disk, began) = (self.clone(), Instant::now());
        Box::pin(async move {
            let mut delay = disk.delay.subscribe();
            loop {
                let left = delay.borrow_and_update().saturating_sub(began.elapsed());
                if left.is_zero() || tokio::time::timeout(left, delay.changed()).await.is_err() {
                    *lock(&disk.record) = Some(record);
                    return Ok(());
                }
            }
        })
    }
}
