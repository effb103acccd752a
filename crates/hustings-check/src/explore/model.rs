//! What the explorer asks of a system.

use std::fmt;
use std::hash::Hash;

/// A system that [`explore`](crate::explore) can search.
///
/// The methods take `&mut self` so that a model can keep caches, but each must give the same answer
/// whenever it is asked about the same state.
///
/// ```
/// use hustings_check::{Limits, Model, Successors, Verdict, explore};
///
/// /// Counts to ten in steps of two or three, and must not stop short.
/// struct Count;
///
/// impl Model for Count {
///     type State = u8;
///     type Action = u8;
///
///     fn initial(&mut self) -> Vec<u8> {
///         vec![0]
///     }
///
///     fn successors(&mut self, &sum: &u8, next: &mut Successors<'_, Self>) {
///         for step in [2, 3].into_iter().filter(|step| sum + step <= 10) {
///             next.must(0, step, &(sum + step));
///         }
///     }
///
///     fn at_rest(&mut self, &sum: &u8) -> Result<(), String> {
///         if sum == 10 { Ok(()) } else { Err(format!("stuck at {sum}")) }
///     }
/// }
///
/// let Verdict::Violated(found) = explore(&mut Count, Limits::default()).verdict else { panic!() };
/// assert_eq!(found.steps, [3, 3, 3]);
/// ```
pub trait Model {
    /// A state of the whole system. States are told apart by what they feed to a hasher, so `Hash`
    /// must cover all that matters, as a derived one does.
    type State: Clone + Hash;
    /// The label of a step, from which a counterexample is made.
    type Action;

    /// The states in which the system may begin.
    fn initial(&mut self) -> Vec<Self::State>;

    /// Tells `next` of each step that is possible in `state`.
    fn successors(&mut self, state: &Self::State, next: &mut Successors<'_, Self>);

    /// What must hold in every state.
    fn invariant(&mut self, state: &Self::State) -> Result<(), String> {
        let _ = state;
        Ok(())
    }

    /// What must hold in a state that may be the last, because no step [must](Successors::must)
    /// follow it.
    fn at_rest(&mut self, state: &Self::State) -> Result<(), String> {
        let _ = state;
        Ok(())
    }

    /// Who is waiting in `state`, a bit for each. One whose bit stays set all round a fair cycle
    /// starves. Steps are stored only from states in which somebody waits.
    fn waiting(&mut self, state: &Self::State) -> u64 {
        let _ = state;
        0
    }

    /// Whether the search goes on from `state`. One that is out of scope is held to the invariant
    /// alone, and counted in [`Exploration::cut`](crate::Exploration::cut).
    fn in_scope(&mut self, state: &Self::State) -> bool {
        let _ = state;
        true
    }
}

/// The task of a step that need never be taken.
pub(super) const OPTIONAL: u32 = u32::MAX;

/// What a model tells [`Successors`].
pub(super) enum Offer<'s, A, S> {
    Step(u32, A, &'s S),
    Later(u32),
    Holds(usize),
}

/// Takes an offer, and answers whether it wants more.
type Sink<'a, A, S> = dyn FnMut(Offer<'_, A, S>) -> bool + 'a;

/// Takes the steps that are possible in one state.
///
/// Fairness is stated in *tasks*, such as "deliver on this link", which the model numbers below
/// `u32::MAX`. A run is weakly fair if no task stays due for ever without one of its steps being
/// taken.
pub struct Successors<'a, M: Model + ?Sized> {
    sink: &'a mut Sink<'a, M::Action, M::State>,
    wanted: bool,
}

impl<'a, M: Model + ?Sized> Successors<'a, M> {
    pub(super) fn new(sink: &'a mut Sink<'a, M::Action, M::State>) -> Self {
        Self { sink, wanted: true }
    }

    /// `action` leads to `state`, and does `task`, which is therefore due.
    pub fn must(&mut self, task: u32, action: M::Action, state: &M::State) {
        self.offer(Offer::Step(task, action, state));
    }

    /// `action` leads to `state`, but need never happen: a crash, say, or a loss.
    pub fn may(&mut self, action: M::Action, state: &M::State) {
        self.must(OPTIONAL, action, state);
    }

    /// `task` is due although it has no step here, like a running timer that must let messages pass.
    pub fn later(&mut self, task: u32) {
        self.offer(Offer::Later(task));
    }

    /// The model's own caches now hold so many bytes, which count against the memory limit.
    pub fn holds(&mut self, bytes: usize) {
        self.offer(Offer::Holds(bytes));
    }

    /// Whether further steps are of any use. A model with very many can stop when they are not.
    pub fn wanted(&self) -> bool {
        self.wanted
    }

    fn offer(&mut self, offer: Offer<'_, M::Action, M::State>) {
        self.wanted = self.wanted && (self.sink)(offer);
    }
}

impl<M: Model + ?Sized> fmt::Debug for Successors<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Successors").field("wanted", &self.wanted).finish_non_exhaustive()
    }
}
