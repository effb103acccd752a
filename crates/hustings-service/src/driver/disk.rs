//! Writing the record, however many tries that takes.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{BoxStream, StreamExt};
use hustings_proto::Record;
use tokio::time::{Sleep, sleep};

use crate::io::Storage;

/// A write is reported as hung after half a lease, or after this.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Disk {
    storage: Box<dyn Storage>,
    /// The record that is not yet durable.
    job: Option<(Record, Attempt)>,
    timeout: Duration,
    troubles: BoxStream<'static, Option<String>>,
    trouble: Option<String>,
}

enum Attempt {
    /// The timer runs until the write has been reported as hung.
    Writing(BoxFuture<'static, io::Result<()>>, Option<Pin<Box<Sleep>>>),
    Resting(Pin<Box<Sleep>>),
}

impl Disk {
    pub(super) fn new(storage: Box<dyn Storage>, lease: Duration) -> Self {
        let (troubles, timeout) = (storage.troubles(), (lease / 2).min(LONGEST_TIMEOUT));
        Self { storage, job: None, timeout, troubles, trouble: None }
    }

    /// What the last check of the storage found.
    pub(super) fn trouble(&self) -> Option<String> {
        self.trouble.clone()
    }

    /// Ready after each check while idle. A write under way tells of its own trouble.
    pub(super) fn poll_trouble(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.job.is_some() {
            return Poll::Pending;
        }
        let Poll::Ready(Some(trouble)) = self.troubles.poll_next_unpin(cx) else {
            return Poll::Pending;
        };
        self.trouble = trouble;
        Poll::Ready(())
    }

    /// The last record must be durable.
    pub(super) fn store(&mut self, record: Record) {
        let attempt = Attempt::begin(&mut *self.storage, &record, self.timeout);
        self.job = Some((record, attempt));
    }

    /// Gets on with writing. Yields when the record is durable, and whenever there is trouble.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        let Some((record, attempt)) = &mut self.job else { return Poll::Pending };
        match attempt {
            Attempt::Resting(rest) => {
                ready!(rest.as_mut().poll(cx));
                *attempt = Attempt::begin(&mut *self.storage, record, self.timeout);
                self.poll(cx)
            }
            Attempt::Writing(write, timer) => match write.as_mut().poll(cx) {
                Poll::Ready(Ok(())) => {
                    self.job = None;
                    Poll::Ready(Ok(()))
                }
                Poll::Ready(Err(error)) => {
                    *attempt = Attempt::Resting(Box::pin(sleep(self.timeout / 2)));
                    Poll::Ready(Err(error.to_string()))
                }
                Poll::Pending => match timer.take_if(|timer| timer.as_mut().poll(cx).is_ready()) {
                    Some(_) => Poll::Ready(Err(format!(
                        "a write to the data directory has not finished in {:?}; check its disk",
                        self.timeout
                    ))),
                    None => Poll::Pending,
                },
            },
        }
    }
}

impl Attempt {
    fn begin(storage: &mut dyn Storage, record: &Record, timeout: Duration) -> Self {
        Self::Writing(storage.store(record.clone()), Some(Box::pin(sleep(timeout))))
    }
}
