//! Elections and spanning trees on trees and general graphs.

pub mod echo;
pub mod echo_extinction;
pub mod ghs;
pub(crate) mod wave;
