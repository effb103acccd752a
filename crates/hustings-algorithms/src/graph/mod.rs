//! Elections and spanning trees on trees and general graphs.

mod echo;
pub(crate) mod echo_adoption;
mod echo_all;
// The service drives this machine itself, with tags of its own.
#[doc(hidden)]
pub mod echo_extinction;
mod ghs;
pub mod kkm;
mod reductions;
pub(crate) mod tree;
pub(crate) mod wave;
mod yo_yo;

pub use self::echo::Echo;
pub use self::echo_adoption::EchoAdoption;
pub use self::echo_all::EchoAll;
#[doc(inline)]
pub use self::echo_extinction::EchoExtinction;
pub use self::ghs::Ghs;
#[doc(inline)]
pub use self::kkm::Kkm;
pub use self::reductions::{ElectionToTree, TreeToElection};
pub use self::tree::Tree;
pub use self::yo_yo::YoYo;
