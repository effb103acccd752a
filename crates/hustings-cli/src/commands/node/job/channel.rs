//! What a node and its watchdog tell each other: lines of JSON on a pair of sockets.

use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Context;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::time::{ClockId, clock_gettime};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};

/// From the node.
#[derive(Serialize, Deserialize)]
pub(super) enum WatchdogRequest {
    /// Start the job, with these variables.
    Start(Vec<(String, String)>, Deadlines),
    /// The lease has been renewed.
    Extend(Deadlines),
    /// If the node dies, have these leases released through any of these addresses.
    OnDeath { leases: Vec<u8>, addresses: Vec<String> },
    /// Send this signal to the job's own process.
    Forward(i32),
    /// Send this signal to all of its processes.
    Stop(i32),
    /// Send SIGINT to those that the terminal's Ctrl-C has not reached.
    Interrupt,
    /// Kill until none is left.
    Kill,
    /// Run this health check, in place of any that has not ended.
    Check(String),
}

/// From the watchdog.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The lease is about to run out, so the job has been told to stop.
    Expiring,
    /// The job's own process has ended, with this status.
    Ended(u8),
    /// The latest health check has passed.
    Healthy,
    /// None of the job's processes is left. This is the last report.
    Gone,
}

/// When the job gets SIGTERM and SIGKILL unless the lease is renewed, by [`now`].
///
/// They are moments and not spans, because either process can be frozen while they are on their way.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Deadlines {
    pub(crate) terminate: Duration,
    pub(crate) kill: Duration,
}

/// The clock that leases go by. All processes share it, and it runs on through a suspend.
pub(crate) fn now() -> Duration {
    #[cfg(any(target_os = "linux", target_os = "android", target_os = "openbsd"))]
    let reading = clock_gettime(ClockId::Boottime);
    #[cfg(not(any(target_os = "linux", target_os = "android", target_os = "openbsd")))]
    let reading = clock_gettime(ClockId::Monotonic);
    Duration::new(reading.tv_sec as u64, reading.tv_nsec as u32)
}

pub(super) struct Channel {
    writer: UnixStream,
    lines: Lines<BufReader<tokio::net::UnixStream>>,
}

impl Channel {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let reader = tokio::net::UnixStream::from_std(socket.try_clone()?)?;
        Ok(Self { writer: socket, lines: BufReader::new(reader).lines() })
    }

    /// Never waits: it fails if the other end is dead, or has left hundreds of messages unread.
    pub(super) fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        (&self.writer).write_all(&line)
    }

    /// `None` once the other end has closed. Cancelling this loses nothing.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            // A sender that dies can leave half a line.
            if let Ok(message) = serde_json::from_str(&self.lines.next_line().await.ok()??) {
                return Some(message);
            }
        }
    }
}

/// Passes an open file to the other end, before any line.
pub(super) fn send_file(socket: &UnixStream, file: BorrowedFd<'_>) -> io::Result<()> {
    let (files, mut space) = ([file], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    net::sendmsg(socket, &[IoSlice::new(b"\n")], &mut control, SendFlags::empty())?;
    Ok(())
}

/// Takes the socket that a helper is given as its stdin, and puts the file that comes through it there.
pub(super) fn accept() -> anyhow::Result<UnixStream> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdin = receive_file(&socket).context("only a node can start this command")?;
    rustix::stdio::dup2_stdin(stdin)?;
    Ok(socket)
}

fn receive_file(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?;
    let file = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut files)) => files.next(),
        _ => None,
    };
    file.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
