//! A TCP relay on loopback that can be slow, or go silent in one direction or both.
//!
//! It runs on threads of its own, so it serves nodes that are tasks as well as processes.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// Which bytes get through. The rest are held up, and so is the news that an end has closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// From either end.
    #[default]
    Both,
    /// Only from the end that dialled.
    ToTarget,
    /// Only to the end that dialled.
    FromTarget,
    /// None.
    Silent,
}

/// Dropping it closes its port and all its connections.
#[derive(Debug)]
pub struct Relay {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    target: Option<SocketAddr>,
    flow: Flow,
    /// Bytes that silence the relay as they are about to pass to the target.
    cue: Option<Vec<u8>>,
    bits_per_second: Option<u64>,
    delay: Duration,
    /// Connections are numbered from 0. These count those that have been accepted, stranded and severed.
    accepted: usize,
    stranded: usize,
    severed: usize,
    open: Vec<std::sync::Weak<TcpStream>>,
    is_dropped: bool,
}

impl Relay {
    /// A relay on a free port. It closes each connection at once until it has a target.
    pub fn unaimed() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let shared = relay.shared.clone();
        thread::spawn(move || shared.serve(&listener));
        relay
    }

    /// A relay on a free port that leads to `target`.
    pub fn to(target: SocketAddr) -> Self {
        let relay = Self::unaimed();
        relay.point_at(target);
        relay
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Sends later connections to `target`.
    pub fn point_at(&self, target: SocketAddr) {
        self.change(|state| state.target = Some(target));
    }

    /// Closes later connections at once. Call it before the target's port is given up, so that
    /// nothing goes to whoever has that port next.
    pub fn point_nowhere(&self) {
        self.change(|state| state.target = None);
    }

    /// Applies to all connections, now and later.
    pub fn set(&self, flow: Flow) {
        self.change(|state| state.flow = flow);
    }

    /// Goes silent just before `bytes` would pass to the target.
    pub fn hold_up(&self, bytes: impl Into<Vec<u8>>) {
        self.change(|state| state.cue = Some(bytes.into()));
    }

    /// Whether it is silent.
    pub fn is_holding_up(&self) -> bool {
        self.shared.state.lock().unwrap().flow == Flow::Silent
    }

    /// Limits each way of each connection. What is held up stays in the kernel's buffers.
    pub fn throttle(&self, bits_per_second: u64) {
        self.change(|state| state.bits_per_second = Some(bits_per_second));
    }

    /// Holds each piece of data back for `delay`, each way. That suits requests that wait for their answers.
    pub fn delay(&self, delay: Duration) {
        self.change(|state| state.delay = delay);
    }

    /// Silences the present connections for good, as if one end had lost power. Later ones work.
    pub fn strand(&self) {
        self.change(|state| state.stranded = state.accepted);
    }

    /// Closes the present connections, and loses what was held up in them.
    pub fn sever(&self) {
        self.change(|state| {
            state.severed = state.accepted;
            for socket in state.open.drain(..).filter_map(|socket| socket.upgrade()) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        });
    }

    /// How many connections have come so far.
    pub fn connections(&self) -> usize {
        self.shared.state.lock().unwrap().accepted
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state.lock().unwrap());
        self.shared.changed.notify_all();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.change(|state| state.is_dropped = true);
        self.sever();
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(self: Arc<Self>, listener: &TcpListener) {
        for caller in listener.incoming().flatten() {
            let mut state = self.state.lock().unwrap();
            if state.is_dropped {
                return;
            }
            let number = state.accepted;
            state.accepted += 1;
            let Some(Ok(target)) = state.target.map(TcpStream::connect) else { continue };
            let (caller, target) = (Arc::new(caller), Arc::new(target));
            state.open.retain(|socket| socket.strong_count() > 0);
            for (from, to, way) in
                [(&caller, &target, Flow::ToTarget), (&target, &caller, Flow::FromTarget)]
            {
                state.open.push(Arc::downgrade(from));
                let (shared, from, to) = (self.clone(), from.clone(), to.clone());
                thread::spawn(move || shared.carry(number, way, &from, &to));
            }
        }
    }

    fn carry(&self, number: usize, way: Flow, mut from: &TcpStream, mut to: &TcpStream) {
        let _ = to.set_nodelay(true);
        let (mut buffer, mut free_at) = ([0; 16 * 1024], Instant::now());
        loop {
            let read = from.read(&mut buffer).unwrap_or(0);
            let mut state = self.state.lock().unwrap();
            let is_here = |cue: &mut Vec<u8>| buffer[..read].windows(cue.len()).any(|it| it == cue);
            if way == Flow::ToTarget && state.cue.take_if(is_here).is_some() {
                state.flow = Flow::Silent;
            }
            let (rate, delay) = (state.bits_per_second, state.delay);
            drop(state);
            thread::sleep(delay);
            if let Some(rate) = rate {
                // A sleep that ran over is made up for, but a long pause earns nothing.
                free_at = free_at.max(Instant::now() - Duration::from_millis(5));
                free_at += Duration::from_secs_f64(8.0 * read as f64 / rate as f64);
                thread::sleep(free_at.saturating_duration_since(Instant::now()));
            }
            if !self.wait_for_passage(number, way)
                || read == 0
                || to.write_all(&buffer[..read]).is_err()
            {
                let _ = to.shutdown(Shutdown::Write);
                return;
            }
        }
    }

    /// Returns false if the connection is severed first.
    fn wait_for_passage(&self, number: usize, way: Flow) -> bool {
        let is_held = |state: &mut State| {
            let flows = number >= state.stranded && [Flow::Both, way].contains(&state.flow);
            number >= state.severed && !flows
        };
        number >= self.changed.wait_while(self.state.lock().unwrap(), is_held).unwrap().severed
    }
}
