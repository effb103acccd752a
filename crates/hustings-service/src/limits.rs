//! Limits on the size of what users pass in.

/// The longest payload of a broadcast, a question or an answer.
pub const MAX_PAYLOAD_BYTES: usize = 64 * 1024;
/// The longest name of a key.
pub const MAX_KEY_BYTES: usize = 1024;
/// The longest value of a key, and the most that a node advertises.
pub const MAX_VALUE_BYTES: usize = 4 * 1024;
/// The longest name of a node, a cluster or a resource.
pub(crate) const MAX_NAME_BYTES: usize = hustings_proto::wire::MAX_NAME_BYTES;
