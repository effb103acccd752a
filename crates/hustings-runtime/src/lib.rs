//! The node tasks, links, delays and clocks of hustings.
