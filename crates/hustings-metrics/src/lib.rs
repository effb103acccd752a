//! The independent collector of hustings: it verifies a run and holds it to its bounds.
