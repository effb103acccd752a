//! A place in the picture.

pub(super) type Point = [f64; 2];
