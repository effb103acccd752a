//! Locking what the threads of a run share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing that is done under these locks can leave their contents half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
