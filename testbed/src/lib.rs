//! Real processes on loopback, with faults, for the tests and benchmarks of the service.
//!
//! The clock is real and the machine may be busy. So a test waits for a named condition, with a
//! deadline far beyond need, and one that asserts that a leader stays gives it a long lease.
#![cfg(unix)]

pub mod chaos;
pub mod etcd;
mod folder;
pub mod kubernetes;
pub mod postgres;
mod process;
mod relay;
mod site;
mod witness;
pub mod worker;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub use process::Process;
pub use relay::{Flow, Relay};
pub use rustix::process::Signal;
pub use site::Site;
pub use witness::{Verdict, Witness};

/// Far beyond need, even on a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Whether voters and stores wait for a disk. Benchmarks, which are release builds, must pay for
/// that. Tests end only processes, so it would prove nothing, and a slow disk would cost them leases.
const SYNCS: bool = !cfg!(debug_assertions);

/// A folder for the data directories of voters. A test's is in memory, on a system that offers that.
pub fn data_folder() -> TempDir {
    let in_memory = (!SYNCS).then(|| TempDir::new_in("/dev/shm").ok()).flatten();
    in_memory.unwrap_or_else(|| TempDir::new().unwrap())
}

/// Waits until `look` finds something.
#[track_caller]
pub fn find<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < DEADLINE, "gave up waiting until {what}");
        sleep((began.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(20)));
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    find(what, || condition().then_some(()));
}

/// An address on loopback for a process that has to be told its port.
pub fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    // A connection that this end closes first lingers for a minute. In that time the system gives
    // the port to nobody who did not ask for it by number.
    let _caller = TcpStream::connect(address).unwrap();
    drop(listener.accept());
    address
}
