//! A whole cluster inside one process, with links, disks and clocks that can be given faults.

mod builder;
mod clock;
mod disk;
mod faults;
mod handle;
mod host;
mod link;
mod network;

pub use builder::ClusterBuilder;
pub use handle::Cluster;
