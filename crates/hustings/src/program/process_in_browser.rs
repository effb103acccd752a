//! What stands for a process in a browser: a program that the worker's script interprets, in
//! `site/worker/processes.js`. Nothing can interrupt it but the end of the whole worker.

use std::io;
use std::path::Path;
use std::time::Duration;

use hustings_core::BreachKind;

use super::misdeed::Misdeed;
use super::text::{MOST_LINE_BYTES, last_lines};

mod host {
    use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

    #[wasm_bindgen(js_namespace = ["host", "processes"])]
    extern "C" {
        /// Gives the number of the new process, or throws a string that says why there is none.
        #[wasm_bindgen(catch)]
        pub(super) fn start(command: &str, is_hushed: bool) -> Result<u32, JsValue>;
        /// Gives all that it flushes to its stdout until it waits for more input, or exits.
        pub(super) fn feed(process: u32, input: &str) -> String;
        /// Its exit status, if it has exited.
        pub(super) fn status(process: u32) -> Option<i32>;
        pub(super) fn stderr(process: u32) -> String;
        pub(super) fn kill(process: u32);
    }
}

pub(super) struct Process {
    number: u32,
    /// What it has written beyond its last answer.
    unread: String,
}

impl Process {
    /// The page's files are all in one folder.
    pub(super) fn start(
        command: &str,
        _folder: Option<&Path>,
        is_hushed: bool,
    ) -> io::Result<Self> {
        match host::start(command, is_hushed) {
            Ok(number) => Ok(Self { number, unread: String::new() }),
            Err(why) => Err(io::Error::other(why.as_string().unwrap_or_default())),
        }
    }

    /// The answer to `call`, which ends in a newline, or what the program did in its place.
    pub(super) fn ask(&mut self, call: &str, patience: Duration) -> Result<String, Misdeed> {
        self.unread += &host::feed(self.number, call);
        let misdeed = match self.unread.find('\n') {
            Some(end) if end + 1 < MOST_LINE_BYTES => {
                return Ok(self.unread.drain(..=end).collect());
            }
            Some(_) => Misdeed::long_line(),
            None => match host::status(self.number) {
                Some(status) => Misdeed::new(
                    BreachKind::Exit,
                    format!("exited without an answer (exit status: {status})"),
                ),
                // It waits for the next call, so no patience would be enough.
                None => Misdeed::silent_for(patience),
            },
        };
        Err(Misdeed { stderr: last_lines(&host::stderr(self.number)), ..misdeed })
    }

    /// Whether it has written more than it was asked for.
    pub(super) fn has_more_to_say(&self) -> bool {
        !self.unread.is_empty()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        host::kill(self.number);
    }
}
