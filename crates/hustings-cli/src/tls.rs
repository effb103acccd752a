//! The three files of mutual TLS, which all commands of the service take.

use std::path::PathBuf;

use hustings::service::{Remote, Tls};
use serde::Deserialize;

#[derive(clap::Args, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of `ca`, `cert` and `key`")]
pub(crate) struct TlsFiles {
    /// For mutual TLS: the certificates of the authorities to trust, as PEM
    #[arg(long = "tls-ca", env = "HUSTINGS_TLS_CA", value_name = "FILE")]
    ca: Option<PathBuf>,

    /// The certificate to present. A node's certificate must have the node's name as a DNS name
    #[arg(long = "tls-cert", env = "HUSTINGS_TLS_CERT", value_name = "FILE")]
    cert: Option<PathBuf>,

    /// That certificate's private key
    #[arg(long = "tls-key", env = "HUSTINGS_TLS_KEY", value_name = "FILE")]
    key: Option<PathBuf>,
}

impl TlsFiles {
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            ca: self.ca.or(other.ca),
            cert: self.cert.or(other.cert),
            key: self.key.or(other.key),
        }
    }

    /// These files, for another run of this program.
    #[cfg(unix)]
    pub(crate) fn flags(&self) -> Vec<std::ffi::OsString> {
        let all = [("--tls-ca=", &self.ca), ("--tls-cert=", &self.cert), ("--tls-key=", &self.key)];
        let given = all.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?)));
        given.map(|(flag, path)| [flag.as_ref(), path.as_os_str()].into_iter().collect()).collect()
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.ca, &mut self.cert, &mut self.key].into_iter().flatten()
    }

    /// The node at `address`, to be called with these files.
    pub(crate) fn remote(&self, address: &str) -> anyhow::Result<Remote> {
        Ok(self.load()?.into_iter().fold(Remote::new(address), Remote::tls))
    }

    pub(crate) fn load(&self) -> anyhow::Result<Option<Tls>> {
        match (&self.ca, &self.cert, &self.key) {
            (Some(ca), Some(cert), Some(key)) => Ok(Some(Tls::from_pem_files(ca, cert, key)?)),
            (None, None, None) => Ok(None),
            _ => anyhow::bail!("TLS needs all of `--tls-ca`, `--tls-cert` and `--tls-key`"),
        }
    }
}
