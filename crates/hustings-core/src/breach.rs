//! How a program in another language can fail at a step: it could not take the step, or took one
//! that is not allowed.

/// Ends a run. A handler gives one to its driver, and does nothing more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    /// What kind of thing went wrong.
    pub kind: BreachKind,
    /// What went wrong and where, as a sentence.
    pub words: String,
    /// The last lines that the program wrote to its stderr, if they were kept from the terminal.
    pub stderr: String,
}

/// The kinds of [`Breach`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BreachKind {
    /// The program exited, as it does on an exception.
    Exit,
    /// It took too long over one answer.
    Hang,
    /// It answered against the contract.
    Contract,
    /// Its judge failed.
    Judge,
    /// It set a timer where the problem allows none.
    Timer,
    /// It began and ended a meal in one step.
    InstantMeal,
    /// It sent a longer message than the problem allows.
    LongMessage,
    /// The time for its whole grade ran out.
    Deadline,
}

impl BreachKind {
    /// Whether the program failed to work at all, as against breaking a rule of its problem.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Exit | Self::Hang | Self::Contract | Self::Judge | Self::Deadline)
    }
}
