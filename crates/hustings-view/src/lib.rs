//! Pictures of runs. Depend on `hustings`, which offers them as `Trial::html` and `report::chart`.
//!
//! A [`Recorder`] watches one run and writes the page that replays it; the page's own sources are
//! in `page/`. A [`Chart`] shows how costs grow with the network.

mod chart;
mod replay;

pub use chart::{Chart, Curves, Distribution, Plot, Sample};
pub use replay::{Circumstances, Recorder, Span};
