//! A second program, which judges what the nodes put out.

use std::fmt::Debug;

/// Says what is wrong with the nodes' outputs. The same call always has the same answer.
pub trait JudgeProgram: Debug + Send + Sync {
    /// Puts a `call`, which is a line of JSON. Gives the violations, or else how the judge failed.
    fn ask(&self, call: &str) -> Result<Vec<String>, String>;
}

/// Two are equal if they are the same one.
impl PartialEq for dyn JudgeProgram {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}
