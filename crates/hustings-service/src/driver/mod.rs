//! The task behind a [`Node`](crate::Node): it feeds the machine and carries out its effects.
//! It decides nothing, and waits for nobody.
//!
//! | Module | Its job |
//! |---|---|
//! | [`task`] | The loop: take inputs, advance the machine, carry out the effects |
//! | [`calls`] | Sorts mail and notices among [`grants`], [`locks`] and [`tree`] |
//! | [`links`] | Reads all open links in turn, and sends on them |
//! | [`disk`] | Stores each record, however many tries that takes |
//! | [`status`] | Publishes snapshots, and logs why there is no leader |
//! | [`alarm`] | The one timer |

mod alarm;
mod calls;
mod disk;
mod grants;
mod links;
mod locks;
mod status;
mod task;
mod tree;

pub(crate) use task::{Parts, assemble};
