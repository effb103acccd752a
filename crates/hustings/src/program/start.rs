//! Starting a program, and asking what it needs and promises.

use std::sync::Arc;

use web_time::Instant;

use super::misdeed::Misdeed;
use super::pool::Pool;
use super::text::excerpt;
use super::{Claims, Program, Rules};
use crate::ProgramError;

impl Program {
    /// Has a shell run `command`, and asks it what it needs and promises.
    pub fn start(command: &str) -> Result<Self, ProgramError> {
        Self::start_until(command, None)
    }

    /// With a `deadline` it is to be graded: its stderr is kept from the terminal, and each of its
    /// answers is remembered.
    pub(crate) fn start_until(
        command: &str,
        deadline: Option<Instant>,
    ) -> Result<Self, ProgramError> {
        let start = || {
            let (pool, line) = Pool::open(command, deadline)?;
            let blame = |why: String| Misdeed::answered(&line, &why);
            let (name, claims) = Claims::read(&line).map_err(blame)?;
            let name = pool.names.get(name.as_deref().unwrap_or("program")).map_err(blame)?;
            let (spec, knows) = Claims::blank(name);
            let (spec, knows) =
                claims.amend(spec, knows).map_err(|it| blame(excerpt(&it.to_string())))?;
            Ok(Self { pool: Arc::new(pool), spec, knows, rules: Rules::default() })
        };
        start().map_err(|misdeed: Misdeed| {
            let breach = misdeed.breach(command, r#"on the call `{"call":"spec"}`"#);
            ProgramError { breach: Box::new(breach), run: None }
        })
    }
}
