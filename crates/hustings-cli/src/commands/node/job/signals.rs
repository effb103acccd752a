//! The signals that a node acts on.

use std::future::poll_fn;
use std::task::Poll;
use std::{fs, io};

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

/// What a signal asks of the node.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// To stop, after passing this on to the job.
    Stop(Signal),
    /// Only to pass it on.
    Forward(Signal),
}

const REQUESTS: [(Signal, Request); 6] = [
    (Signal::TERM, Request::Stop(Signal::TERM)),
    (Signal::INT, Request::Stop(Signal::INT)),
    // Passed on as itself, it would have most jobs dump core and some run on.
    (Signal::QUIT, Request::Stop(Signal::TERM)),
    (Signal::HUP, Request::Forward(Signal::HUP)),
    (Signal::USR1, Request::Forward(Signal::USR1)),
    (Signal::USR2, Request::Forward(Signal::USR2)),
];

/// Once this has been made, none of those signals ends the process.
pub(crate) struct Signals(Vec<(unix::Signal, Request)>);

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let mut streams = Vec::new();
        for (signal, request) in REQUESTS {
            // Under `nohup`, the closing of the terminal must not reach the job.
            if signal != Signal::HUP || !is_ignored(signal) {
                streams.push((unix::signal(SignalKind::from_raw(signal.as_raw()))?, request));
            }
        }
        Ok(Self(streams))
    }

    /// Cancelling this loses no signal.
    pub(crate) async fn next(&mut self) -> Request {
        poll_fn(|cx| {
            let mut streams = self.0.iter_mut();
            let ready = streams
                .find_map(|(stream, request)| stream.poll_recv(cx).is_ready().then_some(*request));
            ready.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Only Linux tells.
fn is_ignored(signal: Signal) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal.as_raw() - 1) & 1 == 1)
}
