//! Letting a write finish before Ctrl-C takes effect. Otherwise the signal could end the process in
//! the middle of the write.

use std::sync::{Mutex, Once, PoisonError};

static WRITING: Mutex<()> = Mutex::new(());

/// Does `write`, during which no signal that asks the process to end is obeyed.
pub(super) fn deferred<T>(write: impl FnOnce() -> T) -> T {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(watch);
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    write()
}

#[cfg(unix)]
fn watch() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;

    // Once SIGXFSZ is caught, a file that grows past `ulimit -f` fails as on a full disk.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let _writing = WRITING.lock();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
fn watch() {}
