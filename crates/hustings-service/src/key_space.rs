//! How the names of users' keys are kept apart from those that `members` and `distribute` take.
//!
//! Users may take any text as a key, so no name can be reserved. Instead every key has a prefix
//! that says which feature it belongs to. Nodes of different releases must agree on the prefixes.
//! On a store, the protocol itself also uses `leader` and `n/`.

/// Before the name of a user's key.
pub(crate) const USERS: &str = "k/";
/// Before the name of a member.
pub(crate) const MEMBERS: &str = "m/";

/// Before the name of each node that takes a share of `group`. With its length in it, no group's
/// prefix begins with another's.
pub(crate) fn workers(group: &str) -> String {
    format!("g/{}/{group}/", group.len())
}
