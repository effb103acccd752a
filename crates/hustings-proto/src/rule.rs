//! Rules of the protocol that a test can switch off, to show that the other tests would notice.
//! In any other build every rule is always on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// A restarted voter stays bound by the grant that it stored.
    RestartWait,
    /// A release ends only its own holder's grant.
    HolderMatch,
    /// A release ends only the grant of its own token.
    TokenMatch,
    /// A renewal that changes the grant is stored before it is answered.
    SyncOnRenewal,
    /// A renewal counts only before the old deadline.
    RenewalDeadline,

    /// A proposer takes up the value that an acceptor has already accepted.
    AdoptAccepted,
    /// A voter stores a newer configuration before it answers.
    StoreConfiguration,
    /// A voter refuses a request that was made under another configuration.
    RefuseOlder,
    /// Under a joint configuration a holder needs a majority of each set.
    JointMajority,
    /// A change of voters waits out the grants of the old set.
    ChangeWait,
    /// It carries their highest token over, as a floor.
    ChangeFloor,
    /// A vote counts only from the disk that the configuration records.
    DiskMatch,
    /// Nodes of different clusters do not link.
    ClusterMatch,
    /// A founding needs every founder.
    EveryFounder,
    /// An empty disk waits out the longest lease before it founds a cluster.
    FoundingWait,
    /// A voter grants no lease that is longer than that wait.
    LongestLease,
    /// A change of voters is refused if it would let the founders found a second cluster.
    RefuseHazard,
    /// Half of the voters take in new disks only if those replace the whole other half.
    OtherHalfLost,
    /// Tokens are at least what the voters' clocks give.
    ClockFloor,
    /// A recovery gives up if it hears a majority of the old voters, at any time.
    HearMajority,
    /// It also does if it hears a leader whose lease they must have renewed since it began.
    HearLeader,

    /// A session is over only when its slot is won, and not when it looks expired.
    WinSlot,
    /// A new arbiter grants nothing until it has rebuilt the table.
    Rebuild,
    /// A voter lists a slot for a while after its grant has ended.
    ListEnded,
    /// A restarted voter lists all the slots that it has stored.
    ListStored,
    /// A new arbiter grants no key that a session has declared, until that has reported.
    AwaitDeclared,
    /// A session that has reported to one arbiter drops the grants of earlier ones.
    DropOlderTerms,
    /// The arbiter reads its lease's clock before each grant.
    CheckOwnLease,
    /// A call that is given up before its grant arrives is released all the same.
    HandBack,
    /// A bidder that keeps failing leaves the votes free for a while between its attempts.
    FreeVotes,
    /// Each term of an arbiter has a block of tokens to itself.
    TokenBlock,

    /// A claim is granted only within the limit of every claim before it, as well as its own.
    LowestLimit,
    /// A claim that would share a key does not pass one that waits for it.
    ServeInOrder,

    /// A deadline from a store is counted from when the node asked.
    CountFromAsking,
    /// A key is not granted under a deadline from a renewal that left it out.
    RenewalCoversClaim,
    /// Each renewal has the store remove the claims that were given up, and may have arrived since.
    RemoveClaimsInDoubt,
}

#[cfg(not(test))]
impl Rule {
    pub(crate) fn holds(self) -> bool {
        true
    }
}

#[cfg(test)]
thread_local! {
    static DROPPED: std::cell::Cell<Option<Rule>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
impl Rule {
    pub(crate) fn holds(self) -> bool {
        DROPPED.get() != Some(self)
    }

    /// Runs `test` with this rule switched off on the current thread.
    pub(crate) fn without<T>(self, test: impl FnOnce() -> T) -> T {
        DROPPED.set(Some(self));
        let result = test();
        DROPPED.set(None);
        result
    }
}
