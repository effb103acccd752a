//! Inputs and outputs, which are JSON so that any language can give and judge them.

use std::fmt;
use std::sync::Arc;

/// A node's input or output: any JSON.
///
/// Two are equal whatever the order of their keys, and 1.0 equals 1. No number is rounded.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) Arc<str>);

/// `null`.
impl Default for Value {
    fn default() -> Self {
        Self("null".into())
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
