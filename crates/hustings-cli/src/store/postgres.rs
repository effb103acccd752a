//! `--postgres`, and `hustings tables`.

use std::process::ExitCode;

use hustings::service::NodeBuilder;
use serde::{Deserialize, Deserializer, de};

#[derive(clap::Args, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct PostgresSettings {
    /// A PostgreSQL database that grants the leases, in place of voters. The URL and the environment are read as psql reads them
    #[arg(id = "postgres", long, env = "HUSTINGS_POSTGRES", value_name = "URL")]
    #[arg(hide_env_values = true)]
    #[serde(deserialize_with = "url")]
    pub(super) url: Option<String>,
}

impl PostgresSettings {
    pub(super) fn or(self, other: Self) -> Self {
        Self { url: self.url.or(other.url) }
    }
}

#[cfg(feature = "postgres")]
pub(super) fn apply(node: NodeBuilder, url: &str) -> anyhow::Result<NodeBuilder> {
    Ok(node.postgres(hustings::service::Postgres::new(url)))
}

#[cfg(feature = "postgres")]
pub(crate) fn print_tables() -> anyhow::Result<ExitCode> {
    use std::io::Write;

    crate::output::print(|out| out.write_all(hustings::service::Postgres::TABLES.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "postgres"))]
pub(super) fn apply(_: NodeBuilder, _: &str) -> anyhow::Result<NodeBuilder> {
    super::missing::not_built("PostgreSQL", "postgres")
}

#[cfg(not(feature = "postgres"))]
pub(crate) fn print_tables() -> anyhow::Result<ExitCode> {
    super::missing::not_built("PostgreSQL", "postgres")
}

/// The error does not repeat what was written, since a URL may hold a password.
fn url<'de, D: Deserializer<'de>>(file: D) -> Result<Option<String>, D::Error> {
    let bad =
        |_| de::Error::custom(r#"write a URL, as postgres = "postgres://user@host/database""#);
    String::deserialize(file).map(Some).map_err(bad)
}
