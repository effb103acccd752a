//! What a node is told at its start, as flags.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Knows {
    pub(crate) ids: bool,
    pub(crate) size: bool,
    pub(crate) neighbours: bool,
    pub(crate) weights: bool,
    pub(crate) input: bool,
    pub(crate) diameter: bool,
}
