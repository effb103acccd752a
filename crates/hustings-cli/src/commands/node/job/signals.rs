//! The signals that a node acts on.

use std::future::poll_fn;
use std::os::unix::net::UnixStream;
use std::task::{Poll, ready};
use std::{fs, io};

use rustix::process::Signal;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// What a signal asks of the node.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// To stop, after passing this on to the job.
    Stop(Signal),
    /// To stop, because Ctrl-C was typed. The terminal has sent SIGINT to the whole process group.
    Interrupt,
    /// Only to pass a signal on.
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

/// Linux's `si_code` for a signal that no process has sent.
const SI_KERNEL: i32 = 0x80;

/// Once this has been made, none of those signals ends the process.
pub(crate) struct Signals {
    /// Tokio's own streams do not tell who sent a signal.
    delivery: SignalDelivery<tokio::net::UnixStream, WithRawSiginfo>,
    /// What the latest SIGINT asked for.
    sigint: Option<Request>,
}

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let reader = tokio::net::UnixStream::from_std(reader)?;
        // Under `nohup`, the closing of the terminal must not reach the job.
        let is_wanted = |&signal: &Signal| signal != Signal::HUP || !is_ignored(signal);
        let signals = REQUESTS.into_iter().map(|(signal, _)| signal).filter(is_wanted);
        let delivery =
            SignalDelivery::with_pipe(reader, writer, WithRawSiginfo, signals.map(Signal::as_raw))?;
        Ok(Self { delivery, sigint: None })
    }

    /// Cancelling this loses no signal.
    pub(crate) async fn next(&mut self) -> Request {
        // Every poll looks, so that Ctrl-C is seen before the news that the job has died of it.
        poll_fn(|cx| {
            loop {
                if let Some(request) = self.arrived() {
                    return Poll::Ready(request);
                }
                let reader = self.delivery.get_read();
                if ready!(reader.poll_read_ready(cx)).is_err() {
                    return Poll::Pending;
                }
                let _ = reader.try_read(&mut [0]);
            }
        })
        .await
    }

    /// Ends this process by SIGINT if Ctrl-C was typed, or if it got that signal in another way and
    /// `was_fatal`. A shell goes on with its script after any child that exits, even with status 130.
    pub(crate) fn die_if_interrupted(mut self, was_fatal: bool) {
        while self.arrived().is_some() {}
        let is_due = self.sigint.is_some_and(|it| was_fatal || matches!(it, Request::Interrupt));
        // The first process of a container cannot die of its own signal.
        if is_due && std::process::id() != 1 {
            let _ = signal_hook::low_level::emulate_default_handler(Signal::INT.as_raw());
        }
    }

    fn arrived(&mut self) -> Option<Request> {
        let info = self.delivery.pending().next()?;
        let (signal, request) = *REQUESTS.iter().find(|(it, _)| it.as_raw() == info.si_signo)?;
        if signal != Signal::INT {
            return Some(request);
        }
        self.sigint = Some(if info.si_code == SI_KERNEL { Request::Interrupt } else { request });
        self.sigint
    }
}

/// Only Linux tells.
fn is_ignored(signal: Signal) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal.as_raw() - 1) & 1 == 1)
}
