//! A node's state machine, and the context through which it acts.

use std::fmt::{self, Debug};
use std::hash::Hash;

use crate::{Breach, Gist, Mark, NodeId, Outcome, Port, Stored, Ticks, Wording};

/// What the nodes of a [`Protocol`] send to each other: usually an enum.
pub trait Message: Clone + Debug + Eq + Hash + Send + 'static {
    /// The name under which this message is tallied, such as `"token"`.
    fn kind(&self) -> &'static str;

    /// What a picture shows of it, beside its kind.
    fn gist(&self) -> Option<Gist> {
        None
    }
}

/// One node's state machine.
///
/// A driver calls one handler at a time and lets it run to completion. Handlers must be
/// deterministic and do no I/O, so that a seed fixes a run and the checker can copy, compare and
/// hash states. There is no halting: a node that has finished ignores what still reaches it.
pub trait Protocol: Clone + Debug + Eq + Hash + Send + 'static {
    /// What these nodes send to each other.
    type Message: Message;

    /// The node starts by itself. This happens at most once, and never after a message has reached
    /// the node unless [`Spec::starts_when_reached`](crate::Spec::starts_when_reached) is set.
    fn start(&mut self, cx: &mut Context<'_, Self::Message>);

    /// `message` has arrived on `port`.
    fn receive(&mut self, port: Port, message: Self::Message, cx: &mut Context<'_, Self::Message>);

    /// The timer of [`Context::set_timer`] has run out.
    fn timeout(&mut self, cx: &mut Context<'_, Self::Message>) {
        let _ = cx;
    }

    /// The [timer](Context::timer) called `name` has run out. By default this is a `timeout`.
    fn named_timeout(&mut self, name: &'static str, cx: &mut Context<'_, Self::Message>) {
        let _ = name;
        self.timeout(cx);
    }

    /// The node is back from a crash. `self` is as it was first made and no timer is running: all
    /// that remains is what it had [stored](Context::stored). By default it starts anew.
    fn recover(&mut self, cx: &mut Context<'_, Self::Message>) {
        self.start(cx);
    }

    /// Gives the marks that follow from this node's state. Where a replay page is made, this is
    /// asked before the run and after each step.
    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        let _ = mark;
    }
}

/// Carries out what a handler asks for. Implement it to run a [`Protocol`] on links of your own.
pub trait Driver<M> {
    /// How many ports the node has.
    fn degree(&self) -> usize;

    /// Sends `message` out of `port`.
    fn send(&mut self, port: Port, message: M);

    /// Sets the node's unnamed timer to a span within these limits, both included, or cancels it.
    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>);

    /// Draws uniformly from `0..values`, which is not empty, from the node's own random stream.
    fn draw(&mut self, values: u64) -> u64;

    /// Passes on what the node has concluded.
    fn report(&mut self, outcome: Outcome);

    /// Like [`set_timer`](Self::set_timer), for the timer of this name. By default it panics.
    fn set_named_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        let _ = span;
        panic!("this driver has no named timers, such as `{name}`");
    }

    /// Reads the node's clock. By default it panics.
    fn now(&mut self) -> Ticks {
        panic!("this driver has no clock");
    }

    /// Keeps `value` through a crash. A driver whose nodes never restart may drop it.
    fn store(&mut self, value: Stored) {
        let _ = value;
    }

    /// What was last stored.
    fn stored(&self) -> Option<Stored> {
        None
    }

    /// How to put things to the people who watch, if any do. Only then are there words and marks.
    fn wording(&self) -> Option<Wording> {
        None
    }

    /// Passes on the node's account of this step.
    fn say(&mut self, words: String) {
        let _ = words;
    }

    /// Passes on a mark for the picture.
    fn mark(&mut self, mark: Mark) {
        let _ = mark;
    }

    /// Has the run end with this step, which a program could not take. By default it panics. The
    /// lab's drivers take note instead, since in a browser nothing can catch a panic.
    #[doc(hidden)]
    fn breach(&mut self, breach: Breach) {
        panic!("{}", breach.words);
    }
}

/// All that a handler can do to the world.
pub struct Context<'a, M> {
    driver: &'a mut dyn Driver<M>,
    wording: Option<Wording>,
}

impl<'a, M> Context<'a, M> {
    /// A context whose effects go to `driver`.
    #[inline]
    pub fn new(driver: &'a mut dyn Driver<M>) -> Self {
        Self { wording: driver.wording(), driver }
    }

    /// How many ports this node has.
    #[inline]
    pub fn degree(&self) -> usize {
        self.driver.degree()
    }

    /// This node's ports, in order.
    #[inline]
    pub fn ports(&self) -> impl DoubleEndedIterator<Item = Port> + Clone + use<M> {
        Port::all(self.degree())
    }

    /// Sends `message` out of `port`. A port that the node does not have fails the run.
    #[inline]
    pub fn send(&mut self, port: Port, message: M) {
        self.driver.send(port, message);
    }

    /// Sends a copy of `message` out of each of `ports`.
    pub fn send_each(&mut self, ports: impl IntoIterator<Item = Port>, message: M)
    where
        M: Clone,
    {
        for port in ports {
            self.send(port, message.clone());
        }
    }

    /// Sends a copy of `message` out of every port.
    pub fn send_all(&mut self, message: M)
    where
        M: Clone,
    {
        self.send_each(self.ports(), message);
    }

    /// Sends a copy of `message` out of every port but `except`.
    pub fn send_except(&mut self, except: impl Into<Option<Port>>, message: M)
    where
        M: Clone,
    {
        let except = except.into();
        self.send_each(self.ports().filter(|&port| Some(port) != except), message);
    }

    /// Calls [`Protocol::timeout`] after `span`. This replaces the span that was set before; for
    /// several timers at once, [name them](Self::timer).
    ///
    /// Messages that are due at the same moment arrive first.
    pub fn set_timer(&mut self, span: impl Into<Ticks>) {
        let span = span.into();
        self.driver.set_timer(Some((span, span)));
    }

    /// Like [`set_timer`](Self::set_timer), after a random span. The machine never learns which,
    /// so the checker need not branch on it as it does on a [`draw`](Self::draw).
    pub fn set_timer_between(&mut self, least: impl Into<Ticks>, most: impl Into<Ticks>) {
        let (least, most) = (least.into(), most.into());
        self.driver.set_timer(Some((least, most.max(least))));
    }

    /// Stops the timer, if it is running.
    pub fn cancel_timer(&mut self) {
        self.driver.set_timer(None);
    }

    /// The timer called `name`, which calls [`Protocol::named_timeout`] when it runs out.
    pub fn timer(&mut self, name: &'static str) -> Timer<'_, M> {
        Timer { driver: self.driver, name }
    }

    /// The time on this node's clock, which stands still during a step and runs on through a crash.
    /// An algorithm that reads it declares [`Timing::Clocks`](crate::Timing::Clocks).
    pub fn now(&mut self) -> Ticks {
        self.driver.now()
    }

    /// Keeps `value` through a crash, in place of what was stored before. A crash comes only between
    /// steps, so it is safe before any message of this step arrives.
    pub fn store(&mut self, value: impl Debug + Eq + Hash + Send + Sync + 'static) {
        self.driver.store(Stored::new(value));
    }

    /// What was last stored, for [`Protocol::recover`]. Asking for another type fails the run.
    pub fn stored<T: Clone + 'static>(&self) -> Option<T> {
        self.driver.stored().map(|stored| stored.read())
    }

    /// Draws uniformly from `0..values`, from this node's own random stream. No values give 0.
    pub fn draw(&mut self, values: u64) -> u64 {
        self.driver.draw(values.max(1))
    }

    /// Tells the collector what this node has concluded.
    #[inline]
    pub fn report(&mut self, outcome: Outcome) {
        self.driver.report(outcome);
    }

    /// Reports that `leader` leads.
    #[inline]
    pub fn decide(&mut self, leader: NodeId) {
        self.report(Outcome::Leader(leader));
    }

    /// Reports that `leader` leads in `term`.
    pub fn decide_in(&mut self, term: u64, leader: NodeId) {
        self.report(Outcome::LeaderOf { term, leader });
    }

    /// Reports `value` as this node's [output](Outcome::Output).
    #[cfg(feature = "json")]
    pub fn output(&mut self, value: &impl serde::Serialize) {
        self.report(Outcome::Output(crate::Value::new(value)));
    }

    /// Explains this step to those who watch, in a phrase that follows the node's name:
    /// `cx.say(|w| format!("drops {}, which is {} {}", w.id(theirs), w.below(), w.id(mine)))`.
    ///
    /// `words` is not called when nobody watches.
    #[inline]
    pub fn say<S: Into<String>>(&mut self, words: impl FnOnce(Wording) -> S) {
        // Out of line, so that the formatting does not swell the handler.
        #[cold]
        #[inline(never)]
        fn tell<M, S: Into<String>>(driver: &mut dyn Driver<M>, words: impl FnOnce() -> S) {
            driver.say(words().into());
        }
        if let Some(wording) = self.wording {
            tell(self.driver, move || words(wording));
        }
    }

    /// Shows a part of this node's state in the picture, if anybody watches.
    #[inline]
    pub fn mark(&mut self, mark: Mark) {
        if self.wording.is_some() {
            self.driver.mark(mark);
        }
    }

    /// Whether anybody watches, for a mark that takes work to find.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.wording.is_some()
    }

    /// Runs a part of this protocol that has messages of its own, which `wrap` makes into ours.
    pub fn nest<N, T>(
        &mut self,
        wrap: impl FnMut(N) -> M,
        part: impl FnOnce(&mut Context<'_, N>) -> T,
    ) -> T {
        part(&mut Context::new(&mut Nested { outer: self.driver, wrap }))
    }
}

/// The driver behind `cx`, for a wrapper that passes most effects on. It is no method, so that
/// `hustings` can leave it out.
pub fn driver_of<'a, M>(cx: &'a mut Context<'_, M>) -> &'a mut dyn Driver<M> {
    cx.driver
}

impl<M> Debug for Context<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("degree", &self.degree()).finish_non_exhaustive()
    }
}

/// One of a node's named timers, from [`Context::timer`].
#[must_use = "a timer does nothing until it is set"]
pub struct Timer<'a, M> {
    driver: &'a mut dyn Driver<M>,
    name: &'static str,
}

impl<M> Timer<'_, M> {
    /// Has it run out after `span`, whether or not it was running.
    pub fn set(self, span: impl Into<Ticks>) {
        let span = span.into();
        self.set_between(span, span);
    }

    /// Likewise after a random span, which the machine never learns.
    pub fn set_between(self, least: impl Into<Ticks>, most: impl Into<Ticks>) {
        let (least, most) = (least.into(), most.into());
        self.driver.set_named_timer(self.name, Some((least, most.max(least))));
    }

    /// Stops it, if it is running.
    pub fn cancel(self) {
        self.driver.set_named_timer(self.name, None);
    }
}

impl<M> Debug for Timer<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timer").field(&self.name).finish()
    }
}

struct Nested<'a, M, F> {
    outer: &'a mut dyn Driver<M>,
    wrap: F,
}

impl<M, N, F: FnMut(N) -> M> Driver<N> for Nested<'_, M, F> {
    fn degree(&self) -> usize {
        self.outer.degree()
    }

    fn send(&mut self, port: Port, message: N) {
        self.outer.send(port, (self.wrap)(message));
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        self.outer.set_timer(span);
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.outer.draw(values)
    }

    fn report(&mut self, outcome: Outcome) {
        self.outer.report(outcome);
    }

    fn set_named_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        self.outer.set_named_timer(name, span);
    }

    fn now(&mut self) -> Ticks {
        self.outer.now()
    }

    fn store(&mut self, value: Stored) {
        self.outer.store(value);
    }

    fn stored(&self) -> Option<Stored> {
        self.outer.stored()
    }

    fn wording(&self) -> Option<Wording> {
        self.outer.wording()
    }

    fn say(&mut self, words: String) {
        self.outer.say(words);
    }

    fn mark(&mut self, mark: Mark) {
        self.outer.mark(mark);
    }

    fn breach(&mut self, breach: Breach) {
        self.outer.breach(breach);
    }
}
