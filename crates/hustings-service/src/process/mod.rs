//! A node in a process of its own: sockets for links, a directory for storage, the system's clock.

mod builder;
mod clock;
mod data_dir;
mod start;

pub use builder::NodeBuilder;
