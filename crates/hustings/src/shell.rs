//! Settings as they are typed into a shell.

use std::time::Duration;

use humantime::format_duration;

/// An option, and its value.
pub(crate) type Setting = (&'static str, String);

pub(crate) fn word(span: Duration) -> String {
    format_duration(span).to_string().replace(' ', "")
}

pub(crate) fn typed((option, value): Setting) -> String {
    // After a blank, a value that begins with a minus would be taken for an option.
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    format!("--{option}{joint}{}", shell_escape::unix::escape(value.into()))
}
