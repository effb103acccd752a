//! A node's life cycle: which inputs it takes in which state, and what each does to it.
//!
//! Every driver and the checker go through this, so they differ only in the order of inputs.

use crate::{Context, Driver, Port, Protocol, Stored};

/// The name of the timer that [`Context::set_timer`] sets.
pub const UNNAMED: &str = "";

/// What can happen to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input<M> {
    /// It is told to start.
    Start,
    /// A message arrives on this port.
    Message(Port, M),
    /// The timer of this name runs out.
    Timeout(&'static str),
    /// It crashes: its timers stop, and only what it has stored remains.
    Crash,
    /// It comes back from a crash.
    Restart,
}

/// Why an [`Input`] has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The node is down.
    Down,
    /// It cannot restart, since it is up.
    Up,
    /// It has started already.
    Started,
    /// It cannot start, since a message has reached it.
    Reached,
    /// The timer is not running.
    NotRunning,
}

/// All that there is to a node beside its machine. `T` is what a driver notes of a running timer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Life<T> {
    may_start: bool,
    started: bool,
    down: bool,
    /// In the order of their names, so that equal states compare equal.
    timers: Vec<(&'static str, T)>,
    stored: Option<Stored>,
}

impl<T> Life<T> {
    /// A node that is up and has done nothing yet.
    pub const fn new(may_start: bool) -> Self {
        Self { may_start, started: false, down: false, timers: Vec::new(), stored: None }
    }

    /// Takes note of `input`, or says why it has no effect. [`dispatch`] then runs the handler.
    #[inline]
    pub fn admit<M>(
        &mut self,
        input: &Input<M>,
        starts_when_reached: bool,
    ) -> Result<(), Rejection> {
        match *input {
            Input::Restart if !self.down => return Err(Rejection::Up),
            Input::Restart => (self.down, self.started) = (false, true),
            _ if self.down => return Err(Rejection::Down),
            Input::Start if self.started => return Err(Rejection::Started),
            Input::Start if !self.may_start => return Err(Rejection::Reached),
            Input::Start => (self.started, self.may_start) = (true, false),
            Input::Message(..) => self.may_start &= starts_when_reached,
            Input::Timeout(name) if self.timer(name).is_none() => {
                return Err(Rejection::NotRunning);
            }
            Input::Timeout(name) => self.set_timer(name, None),
            Input::Crash => {
                (self.down, self.may_start) = (true, false);
                self.timers.clear();
            }
        }
        Ok(())
    }

    /// Whether a start would count now.
    pub fn may_start(&self) -> bool {
        self.may_start
    }

    /// Whether it has started by itself, or restarted.
    pub fn has_started(&self) -> bool {
        self.started
    }

    /// Whether it has crashed and not come back.
    pub fn is_down(&self) -> bool {
        self.down
    }

    /// The timers that are running.
    pub fn timers(&self) -> &[(&'static str, T)] {
        &self.timers
    }

    /// The timer of this name, if it is running.
    pub fn timer(&self, name: &str) -> Option<&T> {
        self.timers.iter().find(|timer| timer.0 == name).map(|timer| &timer.1)
    }

    /// Starts the timer of this name anew, or stops it.
    pub fn set_timer(&mut self, name: &'static str, running: Option<T>) {
        self.timers.retain(|timer| timer.0 != name);
        if let Some(running) = running {
            self.timers
                .insert(self.timers.partition_point(|timer| timer.0 < name), (name, running));
        }
    }

    /// What the node last stored.
    pub fn stored(&self) -> Option<&Stored> {
        self.stored.as_ref()
    }

    /// Replaces what the node has stored.
    pub fn store(&mut self, value: Stored) {
        self.stored = Some(value);
    }
}

/// Has `machine` handle an input that its [`Life`] has admitted. `first` is the machine as it was
/// made, from which a restart begins.
///
/// # Panics
/// If there is no `first` for a restart, or if the handler does.
#[inline]
pub fn dispatch<P: Protocol>(
    machine: &mut P,
    first: Option<&P>,
    input: Input<P::Message>,
    driver: &mut impl Driver<P::Message>,
) {
    let cx = &mut Context::new(driver);
    match input {
        Input::Start => machine.start(cx),
        Input::Message(port, message) => machine.receive(port, message, cx),
        Input::Timeout(UNNAMED) => machine.timeout(cx),
        Input::Timeout(name) => machine.named_timeout(name, cx),
        Input::Crash => {}
        Input::Restart => {
            *machine = first.expect("a node that restarts has kept its first state").clone();
            machine.recover(cx);
        }
    }
}
