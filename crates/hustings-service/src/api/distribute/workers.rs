//! The nodes that take part in a group, and which of them have been there long enough to be given
//! keys that are running elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Workers {
    settle: Duration,
    /// When each that is present will have settled.
    present: BTreeMap<String, Instant>,
    /// For how long no running key moves.
    ///
    /// A node that leaves may be one step of a rolling deploy, so it begins such a pause or makes
    /// it longer. But only one that had settled before the pause began does, or nodes that keep
    /// coming and going could make it last for ever.
    pause: Range<Instant>,
}

impl Workers {
    pub(super) fn new(now: Instant, settle: Duration) -> Self {
        Self { settle, present: BTreeMap::new(), pause: now..now + settle }
    }

    /// Takes note of who is present `now`. Returns whether that is news.
    pub(super) fn update(&mut self, now: Instant, names: BTreeSet<&str>) -> bool {
        if self.present.keys().eq(&names) {
            return false;
        }
        let mut before = std::mem::take(&mut self.present);
        for name in names {
            self.present.insert(name.into(), before.remove(name).unwrap_or(now + self.settle));
        }
        let began = if self.may_move(now) { now } else { self.pause.start };
        if before.values().any(|&settled_at| settled_at <= began) {
            self.pause = began..now + self.settle;
        }
        true
    }

    pub(super) fn is_present(&self, name: &str) -> bool {
        self.present.contains_key(name)
    }

    pub(super) fn present(&self) -> Vec<&str> {
        self.present.keys().map(String::as_str).collect()
    }

    pub(super) fn settled(&self, now: Instant) -> Vec<&str> {
        self.present.iter().filter(|&(_, &at)| now >= at).map(|(name, _)| &**name).collect()
    }

    pub(super) fn may_move(&self, now: Instant) -> bool {
        now >= self.pause.end
    }

    /// When time alone next changes one of these answers.
    pub(super) fn wake_at(&self, now: Instant) -> Option<Instant> {
        self.present.values().copied().chain([self.pause.end]).filter(|&at| at > now).min()
    }
}
