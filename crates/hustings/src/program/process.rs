//! One process of a program, which answers a line with a line and is never left behind.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::lock;

/// The longest that an answer may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const MOST_LINE_BYTES: u64 = 1 << 20;
const POLL_EVERY: Duration = Duration::from_millis(50);

/// Waits for the end of its input, and then kills its whole process group, the program with it.
/// That input ends however we do, even by `kill -9`, so no signal needs a handler.
const GUARD: &str = "read _; kill -KILL 0";

pub(super) struct Process {
    program: Child,
    guard: Child,
    calls: ChildStdin,
    answers: BufReader<ChildStdout>,
    watch: Arc<Mutex<Watch>>,
}

struct Watch {
    /// The guard's input. Dropping it kills the program.
    leash: Option<ChildStdin>,
    /// When the present call runs out of time.
    deadline: Option<Instant>,
}

impl Process {
    /// Has a shell run `command`.
    pub(super) fn start(command: &str) -> io::Result<Self> {
        let mut guard = shell(GUARD, 0).stdout(Stdio::null()).spawn()?;
        let watch = Arc::new(Mutex::new(Watch { leash: guard.stdin.take(), deadline: None }));
        let mut program = shell(command, guard.id()).stdout(Stdio::piped()).spawn()?;
        let (Some(calls), Some(answers)) = (program.stdin.take(), program.stdout.take()) else {
            unreachable!("both are piped");
        };
        let watched = Arc::downgrade(&watch);
        let process = Self { program, guard, calls, answers: BufReader::new(answers), watch };
        thread::Builder::new().spawn(move || enforce_deadlines(&watched))?;
        Ok(process)
    }

    /// The answer to `call`, which ends in a newline, or what the program did in its place.
    pub(super) fn ask(&mut self, call: &str, patience: Duration) -> Result<String, String> {
        lock(&self.watch).deadline = Some(Instant::now() + patience);
        // A program that has gone may have said why first, so a failed write is not the news.
        let _ = self.calls.write_all(call.as_bytes());
        let mut line = Vec::new();
        let read = (&mut self.answers).take(MOST_LINE_BYTES).read_until(b'\n', &mut line);
        let mut watch = lock(&self.watch);
        watch.deadline = None;
        if watch.leash.is_none() {
            return Err(format!("gave no answer within {patience:?}; does it flush each line?"));
        }
        drop(watch);
        match read {
            Err(error) => Err(format!("cannot be read from: {error}")),
            Ok(0) => Err(self.how_it_ended()),
            Ok(bytes) if bytes as u64 == MOST_LINE_BYTES => {
                Err(format!("wrote a line of more than {} MiB", MOST_LINE_BYTES >> 20))
            }
            Ok(_) => {
                String::from_utf8(line).map_err(|_| "wrote a line that is not UTF-8".to_owned())
            }
        }
    }

    /// Whether it has written more than it was asked for.
    pub(super) fn has_more_to_say(&self) -> bool {
        !self.answers.buffer().is_empty()
    }

    fn how_it_ended(&mut self) -> String {
        // Its output closes a moment before its status is known.
        for _ in 0..20 {
            match self.program.try_wait() {
                Ok(Some(status)) if status.code() == Some(127) => {
                    return "was not found".to_owned();
                }
                Ok(Some(status)) => return format!("exited without an answer ({status})"),
                _ => thread::sleep(POLL_EVERY),
            }
        }
        "closed its output without an answer".to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        lock(&self.watch).leash = None;
        let _ = self.guard.wait();
        // It is dead by now, unless it has left its group.
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}

/// A shell for `script` in this process group, or in a new one for 0.
fn shell(script: &str, group: u32) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).stdin(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut shell, group as i32);
    shell
}

/// Killing the program is what wakes a caller that is blocked on its pipes.
fn enforce_deadlines(watch: &Weak<Mutex<Watch>>) {
    while let Some(watch) = watch.upgrade() {
        let mut watch = lock(&watch);
        if watch.deadline.is_some_and(|deadline| deadline < Instant::now()) {
            watch.leash = None;
        }
        drop(watch);
        thread::sleep(POLL_EVERY);
    }
}
