//! What a user may say about a file.

use super::format::Format;
use super::weight::Wanted;

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub(super) format: Option<Format>,
    pub(super) weight: Wanted,
    pub(super) ends: Option<[String; 2]>,
    pub(super) headerless: bool,
}

impl ReadOptions {
    /// Reads the file in this format, whatever its extension.
    #[must_use]
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Takes weights from this attribute or column, in any letter case. A column may also be given
    /// by its number, from 1.
    ///
    /// The default is `weight`, or else `value`. If no edge has either, all weigh the same.
    #[must_use]
    pub fn weight(mut self, name: impl Into<String>) -> Self {
        self.weight = Wanted::Named(name.into().trim().to_owned());
        self
    }

    /// Lets all edges weigh the same, whatever the file says.
    #[must_use]
    pub fn unweighted(mut self) -> Self {
        self.weight = Wanted::None;
        self
    }

    /// Takes the ends of each edge from these columns of a table, by name or by number from 1.
    #[must_use]
    pub fn ends(mut self, source: &str, target: &str) -> Self {
        self.ends = Some([source, target].map(|end| end.trim().to_owned()));
        self
    }

    /// Takes every row of a table for an edge, the first one too.
    #[must_use]
    pub fn no_header(mut self) -> Self {
        self.headerless = true;
        self
    }
}
