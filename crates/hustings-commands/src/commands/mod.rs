//! One module for each subcommand.

pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod grade;
pub(crate) mod list;
pub(crate) mod run;
pub(crate) mod steer;
pub(crate) mod sweep;
pub(crate) mod topology;
pub(crate) mod worst;
