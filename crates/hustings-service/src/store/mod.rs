//! Outside stores that grant leases in place of voters. Each is a task behind an
//! [`io::Store`](crate::io::Store).

mod etcd;

pub use etcd::Etcd;
