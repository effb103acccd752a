//! One module for each subcommand that only a terminal has.

pub(crate) mod drain;
pub(crate) mod keys;
pub(crate) mod lock;
pub(crate) mod new;
pub(crate) mod node;
pub(crate) mod status;
pub(crate) mod voters;
