//! The classical distributed algorithms of hustings, as state machines without I/O.
