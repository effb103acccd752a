//! Pictures of runs. Depend on `hustings`, which offers them as `Trial::html` and `Comparison`.
//!
//! A [`Recorder`] watches one run and writes the page that replays it. The page's own sources are
//! in `page/`.

mod replay;

pub use replay::Recorder;
