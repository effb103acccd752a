//! The disk, clock and wires of a node in one process, each with its fault.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::machine::Record;
use crate::message::Message;
use crate::seams::{Broken, Channel, Clock, Link, Storage};
use crate::sync::lock;
use crate::time::Time;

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

/// Tokio's clock, which a test may pause, at a rate of its own.
#[derive(Debug)]
pub(super) struct DriftingClock(Mutex<Drift>);

/// The clock read `reading` when its rate was last set, `since`.
#[derive(Clone, Copy, Debug)]
struct Drift {
    since: Instant,
    reading: Time,
    rate: f64,
}

impl Drift {
    fn read(&self, instant: Instant) -> Time {
        let elapsed = instant - self.since;
        self.reading + if self.rate == 1.0 { elapsed } else { elapsed.mul_f64(self.rate) }
    }
}

impl DriftingClock {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Drift { since: Instant::now(), reading: Time::ZERO, rate: 1.0 }))
    }

    pub(super) fn set_rate(&self, rate: f64) {
        let mut drift = lock(&self.0);
        let since = Instant::now();
        *drift = Drift { since, reading: drift.read(since), rate };
    }
}

impl Clock for DriftingClock {
    fn now(&self) -> Time {
        lock(&self.0).read(Instant::now())
    }

    fn instant(&self, moment: Time) -> Instant {
        let Drift { since, reading, rate } = *lock(&self.0);
        let wait = moment - reading;
        // Rounding down would wake a task for ever at a moment that a paused clock never leaves.
        let rounding = Duration::from_micros(1);
        since + if rate == 1.0 { wait } else { wait.div_f64(rate) + rounding }
    }
}

/// One end of a link that can be made to lose what this end sends.
pub(super) struct Wire {
    pub(super) channel: Channel,
    /// Never cleared, since a link that has lost a message must deliver no later one.
    pub(super) cut: Arc<AtomicBool>,
    /// Opens a link in place of this one.
    pub(super) reconnect: Box<dyn Fn() + Send>,
}

impl Link for Wire {
    fn send(&mut self, message: Message) -> Result<(), Broken> {
        if self.cut.load(Relaxed) {
            return Ok(());
        }
        self.channel.send(message).inspect_err(|_| (self.reconnect)())
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Option<Message>> {
        self.channel.poll_receive(cx)
    }
}
