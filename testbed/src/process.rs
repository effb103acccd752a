//! A child process that is never left behind.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};

use crate::find;

type Lines = Arc<Mutex<Vec<String>>>;

/// Dropping it kills the process, and in a panic shows the last that it printed.
#[derive(Debug)]
pub struct Process {
    label: String,
    child: Child,
    stdout: Lines,
    stderr: Lines,
}

impl Process {
    /// Starts `command`, with none of the caller's settings for hustings.
    pub fn start(command: &mut Command) -> Self {
        for (key, _) in std::env::vars().filter(|(key, _)| key.starts_with("HUSTINGS_")) {
            if command.get_envs().all(|(given, _)| *given != *key) {
                command.env_remove(key);
            }
        }
        let label = format!("{command:?}");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = child.spawn().unwrap_or_else(|error| panic!("{label}: {error}"));
        let stdout = collect(child.stdout.take().unwrap());
        let stderr = collect(child.stderr.take().unwrap());
        Self { label, child, stdout, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The lines that it has written to stdout so far.
    pub fn stdout(&self) -> Vec<String> {
        self.stdout.lock().unwrap().clone()
    }

    /// The lines that it has written to stderr so far.
    pub fn stderr(&self) -> Vec<String> {
        self.stderr.lock().unwrap().clone()
    }

    /// Waits for a line on either stream that holds `text`, and gives the rest of that line.
    #[track_caller]
    pub fn says(&self, text: &str) -> String {
        find(&format!("a process says {text:?}"), || {
            let mut lines = self.stdout().into_iter().chain(self.stderr());
            lines.find_map(|line| Some(line.split_once(text)?.1.to_owned()))
        })
    }

    /// Waits until `look` finds something in the lines of its stdout.
    #[track_caller]
    pub fn prints<T>(&self, what: &str, look: impl Fn(&[&str]) -> Option<T>) -> T {
        find(&format!("a process prints {what}"), || {
            look(&self.stdout().iter().map(String::as_str).collect::<Vec<_>>())
        })
    }

    /// Writes a line to its stdin.
    pub fn tell(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Signals it, and none of its children.
    #[track_caller]
    pub fn signal(&mut self, signal: Signal) {
        assert!(self.try_signal(signal), "the process has ended");
    }

    /// Signals it unless it has ended, and says whether it did.
    pub fn try_signal(&mut self, signal: Signal) -> bool {
        // Until it is reaped, the id cannot be another's.
        let is_running = self.child.try_wait().unwrap().is_none();
        if is_running {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
        is_running
    }

    /// Waits until it has ended, and so has every descendant that shares its stdout or stderr.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        find("a process and its children have ended", || {
            let is_closed = |lines| Arc::strong_count(lines) == 1;
            let status = self.child.try_wait().unwrap();
            status.filter(|_| is_closed(&self.stdout) && is_closed(&self.stderr))
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let last = |lines: Vec<String>| lines[lines.len().saturating_sub(20)..].join("\n");
            eprintln!("--- {}\n{}\n{}", self.label, last(self.stdout()), last(self.stderr()));
        }
    }
}

fn collect(stream: impl Read + Send + 'static) -> Lines {
    let lines = Lines::default();
    let collected = lines.clone();
    thread::spawn(move || {
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            collected.lock().unwrap().push(line);
        }
    });
    lines
}
