//! The workload of the catalogue's philosophers: how often they eat, and for how long.

use std::fmt;
use std::time::Duration;

use hustings_core::{Context, Outcome, Refusal, Spec};

use crate::setting::Span;

/// The measure of how many links a node has, reported at each of its requests.
pub(super) const FORKS_NEEDED: &str = "forks needed";

/// A node's routine. It is hungry as soon as it starts, and thinks between meals.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Habits {
    /// The meals still to come. Without a limit nothing is counted, so the states are finite.
    pub(super) meals: Option<u32>,
    pub(super) eat: Span,
    pub(super) think: Span,
}

impl Default for Habits {
    fn default() -> Self {
        let span = |least, most| Span(Duration::from_millis(least), Duration::from_millis(most));
        Self { meals: Some(3), eat: span(5, 15), think: span(0, 20) }
    }
}

impl Habits {
    pub(super) fn describe(&self, spec: Spec) -> Spec {
        let meals = self.meals.map_or("unlimited".to_owned(), |meals| meals.to_string());
        spec.repeats(self.meals.unwrap_or(1))
            .parameter("meals", meals, "How often each starter eats, or `unlimited` for `check`")
            .parameter("eat", self.eat, "How long a meal takes: a duration, or a range of them")
            .parameter("think", self.think, "The pause between meals, likewise")
    }

    pub(super) fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let span = || Refusal::parse(key, value, "a duration or a range, as in 5ms or 5ms..15ms");
        match key {
            "eat" => self.eat = span()?,
            "think" => self.think = span()?,
            _ if value.trim() == "unlimited" => self.meals = None,
            _ => self.meals = Some(Refusal::parse(key, value, "a count, or `unlimited`")?),
        }
        Ok(())
    }

    pub(super) fn wants_more(&self) -> bool {
        self.meals != Some(0)
    }

    pub(super) fn begin_meal<M>(&self, meal: Outcome, cx: &mut Context<'_, M>) {
        cx.report(meal);
        cx.set_timer_between(self.eat.0, self.eat.1);
    }

    /// Call this before giving anything up. With several threads, a neighbour could otherwise
    /// report the start of its meal before this one's end is known.
    pub(super) fn end_meal<M>(&mut self, cx: &mut Context<'_, M>) {
        cx.report(Outcome::Thinking);
        self.meals = self.meals.map(|meals| meals - 1);
        if self.wants_more() {
            cx.set_timer_between(self.think.0, self.think.1);
        }
    }
}

/// Leaves out the spans, which would fill every state of a trace.
impl fmt::Debug for Habits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Habits").field("meals", &self.meals).finish_non_exhaustive()
    }
}

/// Gives an algorithm that wraps [`Habits`] its builder methods.
macro_rules! habits {
    ($algorithm:ty) => {
        impl $algorithm {
            /// Sets how often each node that starts is served: 3 times unless set. `None` never
            /// ends, and is for the checker.
            pub fn meals(mut self, meals: impl Into<Option<u32>>) -> Self {
                self.0.meals = meals.into();
                self
            }

            /// Sets the range of the time for which a node keeps what it has asked for.
            pub fn eat(mut self, time: std::ops::RangeInclusive<std::time::Duration>) -> Self {
                self.0.eat = crate::setting::Span(*time.start(), *time.end());
                self
            }

            /// Sets the range of the pause before it asks again.
            pub fn think(mut self, time: std::ops::RangeInclusive<std::time::Duration>) -> Self {
                self.0.think = crate::setting::Span(*time.start(), *time.end());
                self
            }
        }
    };
}
pub(super) use habits;
