//! One process of a program, which answers a line with a line and is never left behind.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hustings_core::BreachKind;

use super::misdeed::Misdeed;
use super::sync::lock;
use super::text::{MOST_LINE_BYTES, last_lines};

const STDERR_BYTES_KEPT: usize = 4096;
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
    /// If its stderr is kept from the terminal, the end of that, and the thread that reads it.
    stderr: Arc<Mutex<Vec<u8>>>,
    listener: Option<JoinHandle<()>>,
}

struct Watch {
    /// The guard's input. Dropping it kills the program.
    leash: Option<ChildStdin>,
    /// When the present call runs out of time.
    deadline: Option<Instant>,
}

impl Process {
    /// Has a shell run `command`, in `folder` or else in ours. If it `is_hushed`, only the end of its stderr is kept.
    pub(super) fn start(command: &str, folder: Option<&Path>, is_hushed: bool) -> io::Result<Self> {
        let mut guard = shell(GUARD, 0).stdout(Stdio::null()).spawn()?;
        let watch = Arc::new(Mutex::new(Watch { leash: guard.stdin.take(), deadline: None }));
        let mut program = shell(command, guard.id());
        program.stdout(Stdio::piped()).stderr(if is_hushed {
            Stdio::piped()
        } else {
            Stdio::inherit()
        });
        if let Some(folder) = folder {
            program.current_dir(folder);
        }
        // Python would otherwise order a set of strings anew in each process, and fail the audit.
        if std::env::var_os("PYTHONHASHSEED").is_none() {
            program.env("PYTHONHASHSEED", "0");
        }
        let mut program = program.spawn()?;
        let (Some(calls), Some(answers)) = (program.stdin.take(), program.stdout.take()) else {
            unreachable!("both are piped");
        };
        let watched = Arc::downgrade(&watch);
        let (answers, stderr) = (BufReader::new(answers), Arc::default());
        let mut process = Self { program, guard, calls, answers, watch, stderr, listener: None };
        thread::Builder::new().spawn(move || enforce_deadlines(&watched))?;
        if let Some(from) = process.program.stderr.take() {
            let kept = Arc::clone(&process.stderr);
            process.listener = Some(thread::Builder::new().spawn(move || keep_end(from, &kept))?);
        }
        Ok(process)
    }

    /// The answer to `call`, which ends in a newline, or what the program did in its place.
    pub(super) fn ask(&mut self, call: &str, patience: Duration) -> Result<String, Misdeed> {
        lock(&self.watch).deadline = Some(Instant::now() + patience);
        // A program that has gone may have said why first, so a failed write is not the news.
        let _ = self.calls.write_all(call.as_bytes());
        let mut line = Vec::new();
        let read = (&mut self.answers).take(MOST_LINE_BYTES as u64).read_until(b'\n', &mut line);
        let mut watch = lock(&self.watch);
        watch.deadline = None;
        let was_killed = watch.leash.is_none();
        drop(watch);
        let misdeed = match read {
            _ if was_killed => Misdeed::silent_for(patience),
            Err(error) => Misdeed::new(BreachKind::Exit, format!("cannot be read from: {error}")),
            Ok(0) => Misdeed::new(BreachKind::Exit, self.how_it_ended()),
            Ok(MOST_LINE_BYTES) => Misdeed::long_line(),
            Ok(_) => match String::from_utf8(line) {
                Ok(line) => return Ok(line),
                Err(_) => Misdeed::new(BreachKind::Contract, "wrote a line that is not UTF-8"),
            },
        };
        Err(Misdeed { stderr: self.last_words(), ..misdeed })
    }

    /// Ends it, and gives the last lines of its stderr if those were kept.
    fn last_words(&mut self) -> String {
        lock(&self.watch).leash = None;
        // A process that has left the group may hold the pipe open for ever.
        soon(|| self.listener.as_ref().is_none_or(JoinHandle::is_finished).then_some(()));
        last_lines(&String::from_utf8_lossy(&lock(&self.stderr)))
    }

    /// Whether it has written more than it was asked for.
    pub(super) fn has_more_to_say(&self) -> bool {
        !self.answers.buffer().is_empty()
    }

    fn how_it_ended(&mut self) -> String {
        // Its output closes a moment before its status is known.
        match soon(|| self.program.try_wait().ok().flatten()) {
            Some(status) if status.code() == Some(127) => "was not found".to_owned(),
            Some(status) => format!("exited without an answer ({status})"),
            None => "closed its output without an answer".to_owned(),
        }
    }
}

/// What `found` gives within about a second.
fn soon<T>(mut found: impl FnMut() -> Option<T>) -> Option<T> {
    (0..10).find_map(|attempt| {
        found().or_else(|| {
            thread::sleep(Duration::from_millis(1 << attempt));
            None
        })
    })
}

fn keep_end(mut from: ChildStderr, kept: &Mutex<Vec<u8>>) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(bytes @ 1..) = from.read(&mut chunk) {
        let mut kept = lock(kept);
        kept.extend(&chunk[..bytes]);
        let surplus = kept.len().saturating_sub(STDERR_BYTES_KEPT);
        kept.drain(..surplus);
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
