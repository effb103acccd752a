//! Rules of the lease that a test can switch off, to show that the other tests would notice.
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
    /// A voter that lost its data waits out the longest lease.
    RejoinWait,
    /// It then learns the highest token from the others.
    RejoinSurvey,
}

#[cfg(not(test))]
impl Rule {
    pub(super) fn holds(self) -> bool {
        true
    }
}

#[cfg(test)]
thread_local! {
    static DROPPED: std::cell::Cell<Option<Rule>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
impl Rule {
    pub(super) fn holds(self) -> bool {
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
