//! This node's *claims*, which are its requests for keys, and the batches in which they go to the
//! store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::requests::Owner;
use crate::peer::CallId;
use crate::store_io::Claim;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) claim: Arc<Claim>,
    /// `None` once it is only to be released.
    pub(super) owner: Option<Owner>,
    /// The call that waits to hear that it has been.
    pub(super) confirm: Option<CallId>,
    /// The highest token that was known when it was first sent, which is `None` until then. A waiter
    /// may draw its token as it joins the queue, so later ones do not count against it.
    pub(super) floor: Option<u64>,
    /// Whether the store has said that it has the key, so that renewals cover it.
    pub(super) is_renewed: bool,
    /// Its token, once its owner has been told.
    pub(super) token: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Claims {
    pub(super) entries: BTreeMap<u64, Entry>,
    numbers: BTreeMap<Owner, u64>,
    /// The last number so far.
    pub(super) last: u64,
    /// Those that the next batch should take.
    to_claim: BTreeSet<u64>,
    to_release: BTreeSet<u64>,
}

impl Claims {
    /// Adds `claim` under a new number, and returns that. It is not sent until it is
    /// [due](Self::make_due).
    pub(super) fn add(&mut self, owner: Owner, claim: Claim) -> u64 {
        self.last += 1;
        let claim = Arc::new(Claim { number: self.last, ..claim });
        let (confirm, floor, is_renewed, token) = Default::default();
        self.entries.insert(
            self.last,
            Entry { claim, owner: Some(owner), confirm, floor, is_renewed, token },
        );
        assert!(self.numbers.insert(owner, self.last).is_none(), "{owner:?} has two claims");
        self.last
    }

    pub(super) fn of(&self, owner: Owner) -> Option<&Entry> {
        self.entries.get(self.numbers.get(&owner)?)
    }

    /// Has the next batch make the claim, or release it if it has no owner.
    pub(super) fn make_due(&mut self, number: u64) {
        match self.entries.get(&number) {
            Some(Entry { owner: None, .. }) => _ = self.to_release.insert(number),
            Some(Entry { token: None, .. }) => _ = self.to_claim.insert(number),
            _ => {}
        }
    }

    /// An answer has come for the claim, which makes up for any retry that fell due meanwhile.
    pub(super) fn handle_answer(&mut self, number: u64) {
        self.to_claim.remove(&number);
    }

    /// Takes its claim from `owner`, to be released. Returns its number.
    pub(super) fn disown(&mut self, owner: Owner) -> Option<u64> {
        let number = self.numbers.remove(&owner)?;
        let entry = self.entries.get_mut(&number)?;
        (entry.owner, entry.is_renewed) = (None, false);
        self.to_claim.remove(&number);
        self.to_release.insert(number);
        Some(number)
    }

    pub(super) fn remove(&mut self, number: u64) -> Option<Entry> {
        self.to_claim.remove(&number);
        self.to_release.remove(&number);
        let entry = self.entries.remove(&number)?;
        if let Some(owner) = entry.owner {
            self.numbers.remove(&owner);
        }
        Some(entry)
    }

    pub(super) fn due(&self) -> usize {
        self.to_claim.len() + self.to_release.len()
    }

    /// Takes the releases and the claims of the next batch. Releases go first, so that a node never
    /// finds a key busy that it has just freed.
    pub(super) fn take_batch(&mut self, max_steps: usize, floor: u64) -> [Vec<Arc<Claim>>; 2] {
        let mut room = max_steps;
        [&mut self.to_release, &mut self.to_claim].map(|due| {
            let numbers = std::iter::from_fn(|| due.pop_first()).take(room);
            let steps = Vec::from_iter(numbers.map(|number| {
                let entry = self.entries.get_mut(&number).expect("only an entry is due");
                entry.floor.get_or_insert(floor);
                entry.claim.clone()
            }));
            room -= steps.len();
            steps
        })
    }
}
