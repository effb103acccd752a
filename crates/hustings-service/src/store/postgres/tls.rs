//! TLS to PostgreSQL, with the files that libpq reads and the certificates that it accepts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateRevocationListDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::version::{TLS12, TLS13};
use tokio_rustls::rustls::{self, ClientConfig, InconsistentKeys, RootCertStore};

use super::parameters::{Environment, Parameters, home};
use super::verifier::Verifier;
use crate::error::Error;
use crate::net::certificates;

pub(super) fn config(
    given: &Parameters,
    environment: Environment<'_>,
) -> Result<ClientConfig, Error> {
    let usual =
        |name| home(".postgresql", environment).map(|it| it.join(name)).filter(|it| it.exists());
    let file = |parameter, name| given.get(parameter).map(PathBuf::from).or_else(|| usual(name));
    let root = given.get("sslrootcert");
    let own = file("sslrootcert", "root.crt").filter(|_| root != Some("system"));
    let own = own.map(|file| certificates(&read(&file)?, &file.to_string_lossy())).transpose()?;
    let (mut own, mut roots) = (own.unwrap_or_default(), RootCertStore::empty());
    roots.add_parsable_certificates(own.iter().cloned());
    if matches!(root, None | Some("system")) {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    if roots.is_empty() {
        let reason = "there is no authority to trust; give its certificate as `sslrootcert`, or \
                      install the system's, such as Debian's `ca-certificates`";
        return Err(unusable(reason));
    }
    let mut strict = WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
    if let Some(file) = file("sslcrl", "root.crl") {
        let lists: Result<Vec<_>, _> =
            CertificateRevocationListDer::pem_slice_iter(&read(&file)?).collect();
        let lists = lists.ok().filter(|lists| !lists.is_empty());
        strict = strict
            .with_crls(lists.ok_or_else(|| bad(&file, "there is no PEM revocation list in it"))?);
        // Only the strict rules look at these lists.
        own.clear();
    }
    let strict = strict.build().map_err(|error| {
        unusable(format!("cannot use `sslcrl`: {error}; it must be a list of X.509 version 2"))
    })?;
    let verifier = Verifier::new(strict, &own, provider().signature_verification_algorithms);

    let versions = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let version = |name| given.choice(name, &versions).map_err(unusable);
    let allowed = version("ssl_min_protocol_version")?.unwrap_or(2)
        ..=version("ssl_max_protocol_version")?.unwrap_or(3);
    let versions =
        [(2, &TLS12), (3, &TLS13)].into_iter().filter(|(minor, _)| allowed.contains(minor));
    let builder = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&Vec::from_iter(versions.map(|(_, version)| version)))
        .map_err(|_| unusable("`ssl_max_protocol_version` must allow `TLSv1.2` or `TLSv1.3`"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));

    let certificate =
        file("sslcert", "postgresql.crt").filter(|_| given.get("sslcertmode") != Some("disable"));
    let mut config = match (certificate, file("sslkey", "postgresql.key")) {
        (None, _) => builder.with_no_client_auth(),
        (Some(_), None) => return Err(unusable("give both `sslcert` and `sslkey`, or neither")),
        (Some(certificate), Some(key)) => {
            builder.with_client_cert_resolver(Arc::new(identity(&certificate, &key)?))
        }
    };
    // A server insists on this with `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".into()];
    config.enable_sni = given.get("sslsni") != Some("0");
    Ok(config)
}

/// The client takes a configuration even where it will not use one.
pub(super) fn unused() -> Result<ClientConfig, Error> {
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder
        .map_err(unusable)?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth())
}

fn identity(certificate: &Path, key: &Path) -> Result<SingleCertAndKey, Error> {
    let fault = "there is no unencrypted PEM private key in it, and `sslpassword` is not supported; \
                 write one with `openssl pkey`, to a file that only this user can read";
    let private = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| bad(key, fault))?;
    let private =
        provider().key_provider.load_private_key(private).map_err(|error| bad(key, error))?;
    let chain = certificates(&read(certificate)?, &certificate.to_string_lossy())?;
    let identity = CertifiedKey::new(chain, private);
    // Any other fault, such as X.509 version 1, is for the server to judge.
    match identity.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
            Err(bad(key, "it is not the key of `sslcert`"))
        }
        _ => Ok(identity.into()),
    }
}

fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
    Arc::new(ring::default_provider())
}

fn read(file: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(file).map_err(|error| bad(file, error))
}

fn bad(file: &Path, reason: impl ToString) -> Error {
    Error::Tls { what: file.display().to_string(), reason: reason.to_string() }
}

fn unusable(reason: impl ToString) -> Error {
    Error::Postgres { reason: reason.to_string() }
}
