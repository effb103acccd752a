//! One module for each subcommand.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod drain;
pub(crate) mod explain;
pub(crate) mod grade;
pub(crate) mod keys;
pub(crate) mod list;
pub(crate) mod lock;
pub(crate) mod new;
pub(crate) mod node;
pub(crate) mod run;
pub(crate) mod status;
pub(crate) mod sweep;
pub(crate) mod topology;
pub(crate) mod voters;
pub(crate) mod worst;
