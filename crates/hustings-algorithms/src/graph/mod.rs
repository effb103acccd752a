//! Elections and spanning trees on trees and general graphs.

pub mod echo;
pub mod echo_adoption;
pub mod echo_all;
pub mod echo_extinction;
pub mod ghs;
pub mod kkm;
pub mod reductions;
pub mod tree;
pub(crate) mod wave;
