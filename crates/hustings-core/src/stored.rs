//! What a node keeps through a crash.

use std::any::Any;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A value that a node has [stored](crate::Context::store), as a [`Driver`](crate::Driver) holds it.
/// It compares, hashes and prints as that value does.
#[derive(Clone)]
pub struct Stored(Arc<dyn Value>);

trait Value: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn feed(&self, hasher: &mut dyn Hasher);
}

impl<T: Any + Debug + Eq + Hash + Send + Sync> Value for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

impl Stored {
    pub(crate) fn new(value: impl Any + Debug + Eq + Hash + Send + Sync) -> Self {
        Self(Arc::new(value))
    }

    /// Reading another type than was stored is a bug, which `None` would pass off as an empty disk.
    pub(crate) fn read<T: Any + Clone>(&self) -> T {
        let value = (&*self.0 as &dyn Any).downcast_ref::<T>();
        let wanted = std::any::type_name::<T>();
        value.unwrap_or_else(|| panic!("stored {self:?}, but reads it as {wanted}")).clone()
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        (*self.0).equals(&*other.0)
    }
}

impl Eq for Stored {}

impl Hash for Stored {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (*self.0).feed(hasher);
    }
}

impl Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
