//! The settings that put etcd in place of the voters.

use std::path::PathBuf;

use hustings::service::NodeBuilder;
use serde::{Deserialize, Deserializer, de};

#[derive(clap::Args, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = "a table with `endpoints`, as under `[etcd]`")]
pub(super) struct EtcdSettings {
    /// Members of an etcd cluster that grants the leases, in place of voters
    #[arg(id = "etcd", long, env = "HUSTINGS_ETCD", value_name = "URL,…", value_delimiter = ',')]
    #[arg(hide_env_values = true)]
    #[serde(default, deserialize_with = "urls")]
    endpoints: Option<Vec<String>>,

    /// For TLS to etcd: the certificates of the authorities to trust, as PEM
    #[arg(id = "etcd-ca", long, env = "HUSTINGS_ETCD_CA", value_name = "FILE")]
    ca: Option<PathBuf>,

    /// The client certificate to present to etcd
    #[arg(id = "etcd-cert", long, env = "HUSTINGS_ETCD_CERT", value_name = "FILE")]
    cert: Option<PathBuf>,

    /// That certificate's private key
    #[arg(id = "etcd-key", long, env = "HUSTINGS_ETCD_KEY", value_name = "FILE")]
    key: Option<PathBuf>,

    /// The user to log in to etcd as
    #[arg(id = "etcd-user", long, env = "HUSTINGS_ETCD_USER", value_name = "NAME")]
    user: Option<String>,

    // The password itself would show in the list of processes, or pass to COMMAND as a variable.
    /// A file whose first line is that user's password
    #[arg(id = "etcd-password-file", long, env = "HUSTINGS_ETCD_PASSWORD_FILE")]
    #[arg(value_name = "FILE")]
    #[serde(alias = "password_file")]
    password_file: Option<PathBuf>,
}

impl EtcdSettings {
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            endpoints: self.endpoints.or(other.endpoints),
            ca: self.ca.or(other.ca),
            cert: self.cert.or(other.cert),
            key: self.key.or(other.key),
            user: self.user.or(other.user),
            password_file: self.password_file.or(other.password_file),
        }
    }

    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.ca, &mut self.cert, &mut self.key, &mut self.password_file].into_iter().flatten()
    }

    pub(super) fn is_given(&self) -> bool {
        *self != Self::default()
    }

    #[cfg(feature = "etcd")]
    pub(super) fn apply(&self, node: NodeBuilder) -> anyhow::Result<NodeBuilder> {
        use anyhow::{Context, bail};

        let read = |path: &PathBuf| {
            std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let endpoints = self.endpoints.as_ref().context("say where etcd is, with `--etcd URL`")?;
        let mut etcd = hustings::service::Etcd::new(endpoints.iter().map(|url| url.trim()));
        if let Some(ca) = &self.ca {
            etcd = etcd.trust(read(ca)?);
        }
        etcd = match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => etcd.identity(read(cert)?, read(key)?),
            (None, None) => etcd,
            _ => bail!("give both `--etcd-cert` and `--etcd-key`, or neither"),
        };
        etcd = match (&self.user, &self.password_file) {
            (Some(user), Some(file)) => etcd.user(user, read(file)?.lines().next().unwrap_or("")),
            (None, None) => etcd,
            _ => bail!("give both `--etcd-user` and `--etcd-password-file`, or neither"),
        };
        Ok(node.etcd(etcd))
    }

    #[cfg(not(feature = "etcd"))]
    pub(super) fn apply(&self, _: NodeBuilder) -> anyhow::Result<NodeBuilder> {
        anyhow::bail!(
            "this build cannot use etcd; install `protoc`, \
             then install hustings-cli again with `--features etcd`"
        )
    }
}

/// The error does not repeat what was written, since a URL may hold a password.
fn urls<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Vec<String>>, D::Error> {
    let bad = |_| de::Error::custom(r#"write a list of URLs, as ["http://127.0.0.1:2379"]"#);
    Vec::deserialize(file).map(Some).map_err(bad)
}
