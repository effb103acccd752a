//! The task behind a [`Node`](crate::Node): it feeds the machine and carries out its effects.
//! It decides nothing that safety rests on, and waits for nobody.
//!
//! | Module | Its job |
//! |---|---|
//! | [`task`] | The loop: take inputs, advance the machine, carry out the effects |
//! | [`calls`] | Sorts mail and notices among [`campaigns`], [`locks`], [`keys`] and [`tree`] |
//! | [`links`] | Reads all open links in turn, and sends on them |
//! | [`disk`] | Stores each record, however many tries that takes |
//! | [`status`] | Publishes snapshots, and logs why there is no leader |
//! | [`alarm`] | The one timer |

mod alarm;
mod calls;
mod campaigns;
mod disk;
mod drains;
mod keys;
mod links;
mod locks;
mod status;
mod task;
mod tree;

pub(crate) use task::{Parts, assemble};
