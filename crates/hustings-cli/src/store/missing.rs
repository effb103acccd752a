//! The error for a store that was left out of this build.

use anyhow::bail;

#[cfg_attr(all(feature = "postgres", feature = "kubernetes"), expect(dead_code))]
pub(super) fn not_built<T>(store: &str, feature: &str) -> anyhow::Result<T> {
    bail!("this build cannot use {store}; install hustings-cli again with `--features {feature}`")
}
