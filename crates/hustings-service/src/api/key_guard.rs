//! The guard that holds a key.

use std::fmt;
use std::ops::Deref;

use hustings_proto::Key;

use super::lease::{Guard, Lease};
use crate::key_space::USERS;

/// A key that this node holds. Dropping it frees the key. Its other methods are those of [`Lease`].
#[must_use = "dropping the guard frees the key"]
pub struct KeyGuard {
    pub(super) guard: Guard,
    pub(super) key: Key,
}

impl KeyGuard {
    /// The name of the key.
    pub fn key(&self) -> &str {
        &self.key[USERS.len()..]
    }

    /// Frees the key, and waits until any node would find it free, or until the lease is lost. Once this
    /// has been called, cancelling it frees the key all the same.
    pub async fn release(self) {
        self.guard.release().await;
    }
}

impl Deref for KeyGuard {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        self.guard.lease()
    }
}

impl fmt::Debug for KeyGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeyGuard").field(&self.key()).field(self.guard.lease()).finish()
    }
}
