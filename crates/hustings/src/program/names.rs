//! The names that a program gives to its kinds of message and its timers.

use std::collections::HashSet;
use std::sync::Mutex;

use super::sync::lock;

const MOST_NAMES: usize = 256;
const MOST_NAME_BYTES: usize = 64;

/// Kinds and timers are named by `&'static str`, so each new name is leaked, up to a limit.
#[derive(Default)]
pub(super) struct Names(Mutex<HashSet<&'static str>>);

impl Names {
    pub(super) fn get(&self, name: &str) -> Result<&'static str, String> {
        let mut names = lock(&self.0);
        if let Some(known) = names.get(name) {
            return Ok(known);
        }
        if name.is_empty() || name.len() > MOST_NAME_BYTES || name.contains(char::is_control) {
            return Err(format!("a name must be 1 to {MOST_NAME_BYTES} bytes of plain text"));
        }
        if names.len() >= MOST_NAMES {
            return Err(format!("there are more than {MOST_NAMES} kinds of message and timers"));
        }
        let name: &'static str = name.to_owned().leak();
        names.insert(name);
        Ok(name)
    }
}
