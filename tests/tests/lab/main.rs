//! The algorithms, the runtime and the collector, through the public API. One binary links faster
//! than many.

mod catalogue;
mod catalogue_page;
mod checking;
mod collector;
mod corpus;
mod faults;
mod grading;
mod outputs;
mod parameters;
mod resources;
mod runtime;
mod scripted;
