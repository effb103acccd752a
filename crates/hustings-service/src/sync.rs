//! Locking that cannot panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user's code runs under these mutexes, and each update leaves their data whole.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
