//! How many incoming connections a node accepts, so that it has file descriptors left for its disk,
//! peers and probes.

/// The most clients that have a link to one node.
const MAX_CLIENTS: usize = 8192;
const MAX_HANDSHAKES: usize = 128;
/// What a process needs before it has any caller: its runtimes, ports, files and first few peers.
const OWN_DESCRIPTORS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Capacity {
    pub(super) clients: usize,
    /// How many callers may have yet to say who they are.
    pub(super) handshakes: usize,
    /// The limit on descriptors, if that is what limits the clients.
    descriptors: Option<usize>,
}

impl Capacity {
    pub(super) fn of_this_process() -> Self {
        #[cfg(unix)]
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        #[cfg(not(unix))]
        let limit = None::<u64>;
        Self::with(limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX))
    }

    /// Clients get at most three quarters of the spare `descriptors`, and handshakes an eighth.
    fn with(descriptors: usize) -> Self {
        let spare = descriptors.saturating_sub(OWN_DESCRIPTORS);
        let clients = (spare / 4 * 3).clamp(1, MAX_CLIENTS);
        let handshakes = (spare / 8).clamp(4, MAX_HANDSHAKES);
        Self { clients, handshakes, descriptors: (clients < MAX_CLIENTS).then_some(descriptors) }
    }

    /// What a client is told when there is no room for it.
    pub(super) fn refusal(self) -> String {
        let full = format!("it has {} clients, which is its limit", self.clients);
        match self.descriptors {
            Some(limit) => format!("{full} with {limit} open files; raise its `ulimit -n`"),
            None => format!("{full}; join other nodes too, or run fewer clients at once"),
        }
    }
}
