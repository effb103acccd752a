//! Writing the record, one version at a time.

use std::io;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::BoxFuture;

use crate::machine::Record;
use crate::seams::Storage;

pub(super) struct Disk {
    storage: Box<dyn Storage>,
    /// The newest version that is not yet durable. It makes any older one needless.
    wanted: Option<(u64, Record)>,
    activity: Activity,
    /// How long to rest after a failure.
    pause: Duration,
}

enum Activity {
    Idle,
    Writing(u64, BoxFuture<'static, io::Result<()>>),
    Resting(BoxFuture<'static, ()>),
}

impl Disk {
    pub(super) fn new(storage: Box<dyn Storage>, pause: Duration) -> Self {
        Self { storage, wanted: None, activity: Activity::Idle, pause }
    }

    pub(super) fn store(&mut self, version: u64, record: Record) {
        self.wanted = Some((version, record));
    }

    /// Gets on with writing, and yields each version that has become durable, or each failure.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        loop {
            match (&mut self.activity, &self.wanted) {
                (Activity::Idle, None) => return Poll::Pending,
                (Activity::Idle, Some((version, record))) => {
                    self.activity = Activity::Writing(*version, self.storage.store(record.clone()));
                }
                (Activity::Resting(rest), _) => {
                    ready!(rest.as_mut().poll(cx));
                    self.activity = Activity::Idle;
                }
                (Activity::Writing(version, write), _) => {
                    let result = ready!(write.as_mut().poll(cx)).map(|()| *version);
                    self.activity = match result {
                        Ok(written) => {
                            self.wanted.take_if(|(version, _)| *version == written);
                            Activity::Idle
                        }
                        Err(_) => Activity::Resting(Box::pin(tokio::time::sleep(self.pause))),
                    };
                    return Poll::Ready(result);
                }
            }
        }
    }
}
