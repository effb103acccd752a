//! What a driver tells those who watch a run.

use std::any::Any;

use crate::{Breach, Gist, Mark, Message, Outcome, Port, Ticks};

/// Something that happened at one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// When, counted from the beginning of the run.
    pub time: Ticks,
    /// Where: the node's index in the network, not its id.
    pub node: usize,
    /// What.
    pub what: Happening,
}

impl Event {
    /// `what` happened at `node` at `time`.
    #[doc(hidden)]
    pub fn new(time: Ticks, node: usize, what: Happening) -> Self {
        Self { time, node, what }
    }
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Happening {
    /// The node started by itself.
    Start,
    /// It reported an outcome.
    Report(Outcome),
    /// It crashed, and does nothing unless it restarts.
    Crash,
    /// It came back, with what it had stored.
    Restart,
    /// It takes no step until it resumes or crashes.
    Pause,
    /// It goes on, and gets what it has missed.
    Resume,
    /// It sent a message.
    Send(Packet),
    /// It received one.
    Deliver(Packet),
    /// The message that it had just sent was lost on the link.
    Lose(Packet),
    /// The message that it had just sent will arrive twice.
    Duplicate(Packet),
    /// A message reached it while it was down.
    Drop(Packet),
    /// Its unnamed timer ran out.
    Timeout,
    /// Its timer of this name ran out.
    NamedTimeout(&'static str),
    /// It drew this value. Only a run that follows a schedule tells of draws.
    Draw(u64),
    /// It explained its step in these words.
    Say(String),
    /// It put this mark in the picture.
    Mark(Mark),
    /// Its machine is in this state, as `Debug` shows it.
    State(String),
    /// It stored this, as `Debug` shows it. Only [`Detail::States`] tells of it.
    Store(String),
}

/// A message as an observer sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// The port that it leaves or arrives on.
    pub port: Port,
    /// Its [`Message::kind`].
    pub kind: &'static str,
    /// The message as `Debug` shows it; empty below [`Detail::Contents`].
    pub text: String,
    /// Its [`Message::gist`], with any id as the nodes know it.
    pub gist: Option<Gist>,
}

impl Packet {
    /// Describes `message`, on `port`, in so much detail.
    #[doc(hidden)]
    pub fn new(port: Port, message: &impl Message, detail: Detail) -> Self {
        let text = if detail >= Detail::Contents { format!("{message:?}") } else { String::new() };
        Self { port, kind: message.kind(), text, gist: message.gist() }
    }
}

/// How much an [`Observer`] wants to see. Each level includes those before it, and costs more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// Starts, outcomes, crashes, restarts and pauses. Messages are only counted.
    Outcomes,
    /// Every message and timeout.
    Traffic,
    /// What each message holds, and the nodes' words and marks.
    Contents,
    /// Each machine's state after each step.
    States,
}

/// Watches a run. Events come one at a time, and never before those that caused them.
pub trait Observer: Send {
    /// How much it wants to see. This is asked before the run, and again after each
    /// [`Happening::State`] and each [`progress`](Self::progress), so that one that has seen enough
    /// can ask for less, once and for good.
    fn detail(&self) -> Detail;

    /// Takes the next event.
    fn observe(&mut self, event: &Event);

    /// Hears, now and then during a long run, about how many messages have been sent.
    fn progress(&mut self, messages: u64) {
        let _ = messages;
    }

    /// Whether it can no longer do its work, as when a disk is full. This is asked with each
    /// [`progress`](Self::progress), and ends the run as [`Ending::Interrupted`].
    fn has_failed(&self) -> bool {
        false
    }
}

/// Why a driver stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// No message was on its way and no timer was running.
    Quiescent,
    /// They were still busy at the time that was set for the end.
    TimeUp,
    /// The nodes were still busy after this many messages and timeouts.
    OutOfBudget(u64),
    /// More than this many messages and timeouts were pending at once.
    Flooded(usize),
    /// The script ended, or the observer failed, while there was more to happen.
    Interrupted,
    /// The script came back to an earlier state by a fair cycle, and so can go on for ever.
    Repeats {
        /// When it was first in that state.
        since: Ticks,
    },
    /// A handler panicked.
    Panicked {
        /// The index of its node.
        node: usize,
        /// What the panic said.
        message: String,
    },
    /// A program failed, or broke a rule.
    Breached(Box<Breach>),
}

impl Ending {
    /// The ending for what `catch_unwind` caught from a handler of `node`.
    pub fn panicked(node: usize, payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::Panicked { node, message: text.unwrap_or("no message").to_owned() }
    }
}
