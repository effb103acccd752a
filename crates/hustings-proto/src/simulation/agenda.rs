//! The true time, and what is to happen.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use crate::flow::Frame;
use crate::io::Input;
use crate::limit::Limit;
use crate::peer::{CallId, LinkId};
use crate::record::Record;
use crate::store_io::{RequestId, StoreCall};
use crate::time::Time;

/// What happens to one run of one node.
#[derive(Debug)]
pub(super) enum Event {
    Input(Input),
    Frame(LinkId, Frame),
    Wake,
    Written(Box<Record>),
    Action(Action),
    /// It dials the other end of this edge again.
    Redial(usize),
    /// Its user broadcasts as much as the links have room for, again and again until then.
    Flood(Time),
    /// It restarts, and will do so again.
    CrashLoop,
    /// A call reaches the store, or else something there expires.
    AtStore(Option<Arrival>),
}

pub(super) type Caller = (RunId, RequestId);

/// A call that has reached the store, and whom to answer unless that has been told of a failure.
#[derive(Debug)]
pub(super) struct Arrival(pub(super) StoreCall, pub(super) Option<Caller>);

/// What a user does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// Begins a campaign, or ends it. This one comes back again and again.
    ToggleCampaign,
    Campaign,
    /// Drops the guard of this token.
    Resign(u64),
    /// Asks for some resources, or gives up waiting for them. This one comes back too.
    ToggleLock,
    /// Asks for all that the node shares.
    LockAll,
    Unlock,
    /// Calls for some key, or gives up waiting for one. So does this one.
    ToggleKey,
    /// Waits for the key of this number.
    Acquire(usize),
    /// The same, beside any others that share it.
    Share(usize),
    /// Goes on with an `acquire_all` whose first key this call has got: calls for that key.
    AcquireNext(CallId, usize, Limit),
    /// Tells the work under a call to wind down, as `distribute` does when its key moves.
    Recall(CallId),
    EndCall(CallId),
    Watch,
    Broadcast,
    Gather,
    /// Drains the node, and undrains it some time after that is done.
    Drain,
    Undrain,
    Shutdown,
}

/// One run of one node: its place among the nodes, and its incarnation.
pub(super) type RunId = (usize, u64);

#[derive(Debug, Default)]
pub(super) struct Agenda {
    pub(super) now: Time,
    /// When each event is due, and its place in `events`, which also breaks ties.
    queue: BinaryHeap<Reverse<(Time, usize)>>,
    events: Vec<Option<Box<(RunId, Event)>>>,
    pub(super) is_verbose: bool,
}

impl Agenda {
    pub(super) fn at(&mut self, at: Time, run: RunId, event: Event) {
        self.queue.push(Reverse((at.max(self.now), self.events.len())));
        self.events.push(Some(Box::new((run, event))));
    }

    pub(super) fn after(&mut self, span: Duration, run: RunId, event: Event) {
        self.at(self.now + span, run, event);
    }

    /// Moves on to the next event, or to `end` if that comes first.
    pub(super) fn next(&mut self, end: Time) -> Option<(RunId, Event)> {
        let Some(&Reverse((at, place))) = self.queue.peek().filter(|next| next.0.0 <= end) else {
            self.now = end;
            return None;
        };
        self.queue.pop();
        self.now = at;
        self.events[place].take().map(|event| *event)
    }

    pub(super) fn tell(&self, step: std::fmt::Arguments<'_>) {
        if self.is_verbose {
            println!("{:>12.6} {:.600}", (self.now - Time::ZERO).as_secs_f64(), step.to_string());
        }
    }
}

/// A clock with an origin of its own, and a rate in millionths of the true one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    pub(super) origin: u64,
    pub(super) rate: u128,
}

impl Clock {
    pub(super) fn read(self, now: Time) -> Time {
        Time(self.origin + (u128::from(now.0) * self.rate / 1_000_000) as u64)
    }

    /// The true time at which it first reads `moment`.
    pub(super) fn when(self, moment: Time) -> Time {
        let ticks = u128::from(moment.0.saturating_sub(self.origin));
        let when = (ticks * 1_000_000).div_ceil(self.rate).try_into().ok();
        when.filter(|_| moment != Time::NEVER).map_or(Time::NEVER, Time)
    }
}
