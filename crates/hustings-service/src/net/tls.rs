//! Mutual TLS, in which a node's certificate bears its name.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::net::TcpStream;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{
    Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use tokio_rustls::rustls::{
    self, ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
};
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

use super::fault::Fault;
use super::framing::Stream;
use crate::error::Error;
use crate::sync::lock;

/// What one node needs for mutual TLS 1.3: whom to trust, and its own certificate and key.
///
/// A node's certificate must hold the node's name as a DNS name among its subject alternative
/// names, and be good for both servers and clients. Host names and addresses play no part.
///
/// Names in a certificate ignore case, and may be wildcards. A node's name must be fit for a DNS
/// name, which `1` and `web.1` are not. Open links stay as they are when a certificate is renewed.
/// The TLS is rustls on ring, which has no post-quantum key exchange.
///
/// ```no_run
/// # use hustings_service::{Error, Node, Tls};
/// # fn settings() -> Result<(), Error> {
/// let tls = Tls::from_pem_files("ca.pem", "a.pem", "a.key")?;
/// let node = Node::builder("a").listen("0.0.0.0:7401").tls(tls);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Tls {
    latest: Arc<Mutex<Latest>>,
    /// Where to look for newer ones.
    files: Option<Arc<[PathBuf; 3]>>,
}

struct Latest {
    /// The last that could be used.
    identity: Identity,
    /// What the files last held, or why they could not be read.
    read: Result<[Vec<u8>; 3], String>,
}

#[derive(Clone)]
struct Identity {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
    own: Certificate,
}

impl Tls {
    /// Takes, as PEM, the certificates of the authorities to trust, this node's certificate followed
    /// by any intermediate ones, and its private key.
    ///
    /// # Errors
    /// [`Error::Tls`] if one of them is missing or malformed, or the key is not the certificate's.
    pub fn from_pem(authority: &[u8], certificate: &[u8], key: &[u8]) -> Result<Self, Error> {
        let identity = Identity::from_pem(authority, certificate, key)?;
        let read = Ok([authority, certificate, key].map(<[u8]>::to_vec));
        Ok(Self { latest: Arc::new(Mutex::new(Latest { identity, read })), files: None })
    }

    /// Like [`from_pem`](Self::from_pem), from three files.
    ///
    /// They are read again for each new connection, so a renewed certificate needs no restart. While
    /// they cannot be used, as when only some have been replaced yet, the last that could are.
    ///
    /// # Errors
    /// [`Error::Tls`], also if a file cannot be read.
    pub fn from_pem_files(
        authority: impl AsRef<Path>,
        certificate: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, Error> {
        // The process may change its working directory later.
        let files = [authority.as_ref(), certificate.as_ref(), key.as_ref()]
            .map(|path| std::path::absolute(path).unwrap_or_else(|_| path.into()));
        let [authority, certificate, key] = read_all(&files)?;
        // A pipe can be read only once.
        let files = files.iter().all(|file| file.is_file()).then(|| Arc::new(files));
        Ok(Self { files, ..Self::from_pem(&authority, &certificate, &key)? })
    }

    pub(super) fn check_name(&self, name: &str) -> Result<(), Error> {
        check_dns_name(name)?;
        if lock(&self.latest).identity.own.names(name) {
            return Ok(());
        }
        let reason = format!("it does not name `{name}`; issue one with that DNS name");
        Err(unusable("the certificate")(reason))
    }

    pub(super) async fn connect(&self, tcp: TcpStream) -> Result<(Stream, Certificate), Fault> {
        let (host, connector) = (tcp.peer_addr()?.ip().into(), self.identity().await.connector);
        secured(connector.connect(host, tcp).await.map_err(explained)?.into())
    }

    pub(super) async fn accept(&self, tcp: TcpStream) -> Result<(Stream, Certificate), Fault> {
        secured(self.identity().await.acceptor.accept(tcp).await.map_err(explained)?.into())
    }

    async fn identity(&self) -> Identity {
        if let Some(files) = self.files.clone()
            && let Ok(read) = tokio::task::spawn_blocking(move || read_all(&files)).await
        {
            lock(&self.latest).update(read.map_err(|error| error.to_string()));
        }
        lock(&self.latest).identity.clone()
    }
}

impl Latest {
    fn update(&mut self, read: Result<[Vec<u8>; 3], String>) {
        if read == self.read {
            return;
        }
        self.read = read.clone();
        let parse = |[authority, certificate, key]: [Vec<u8>; 3]| {
            Identity::from_pem(&authority, &certificate, &key).map_err(|error| error.to_string())
        };
        match read.and_then(parse) {
            Ok(identity) => {
                tracing::info!("the files for TLS have changed, and the new ones are in use");
                self.identity = identity;
            }
            Err(error) => tracing::warn!("keeping the last files that worked: {error}"),
        }
    }
}

impl Identity {
    fn from_pem(authority: &[u8], certificate: &[u8], key: &[u8]) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        for root in certificates(authority, "the authority's certificate")? {
            roots.add(root).map_err(unusable("the authority's certificate"))?;
        }
        let chain = certificates(certificate, "the certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(unusable("the private key"))?;
        Self::new(Arc::new(roots), chain, key).map_err(unusable("the certificate with this key"))
    }

    fn new(
        roots: Arc<RootCertStore>,
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, as the manual says")]
        let (provider, own) = (Arc::new(crypto::ring::default_provider()), chain[0].clone());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
        let servers = AnyName { roots, algorithms: provider.signature_verification_algorithms };
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(clients.build()?)
            .with_single_cert(chain.clone(), key.clone_key())?;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(servers))
            .with_client_auth_cert(chain, key)?;
        // A resumed session would not notice that a certificate has expired.
        (server.send_tls13_tickets, client.resumption) = (0, Resumption::disabled());
        let (connector, acceptor) = (Arc::new(client).into(), Arc::new(server).into());
        Ok(Self { connector, acceptor, own: Certificate(own) })
    }
}

fn read_all([authority, certificate, key]: &[PathBuf; 3]) -> Result<[Vec<u8>; 3], Error> {
    let read = |path: &Path| std::fs::read(path).map_err(unusable(path.display()));
    Ok([read(authority)?, read(certificate)?, read(key)?])
}

/// No certificate could bear any other name, whatever is written into it.
pub(super) fn check_dns_name(name: &str) -> Result<(), Error> {
    let reason = "a certificate bears a node's name as a DNS name, and this cannot be one; use \
                  letters, digits, hyphens and dots, with a last part that is not a number";
    let parsed = ServerName::try_from(name);
    parsed.map(drop).map_err(|_| unusable(format!("the name `{name}`"))(reason))
}

/// With the other end's certificate, which a trusted authority has signed for *some* name.
fn secured(stream: TlsStream<TcpStream>) -> Result<(Stream, Certificate), Fault> {
    let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let shown = Certificate(shown.ok_or(Fault::Foreign)?.clone());
    Ok((Box::new(stream), shown))
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

fn explained(error: io::Error) -> Fault {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidMessage(_)) => Fault::Foreign,
        _ => Fault::Io(error),
    }
}

pub(crate) fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let all = all.map_err(unusable(what))?;
    if all.is_empty() { Err(unusable(what)("there is no PEM certificate in it")) } else { Ok(all) }
}

fn unusable<E: Display>(what: impl Display) -> impl FnOnce(E) -> Error {
    move |reason| Error::Tls { what: what.to_string(), reason: reason.to_string() }
}

#[derive(Clone)]
pub(super) struct Certificate(CertificateDer<'static>);

impl Certificate {
    pub(super) fn names(&self, name: &str) -> bool {
        match (ParsedCertificate::try_from(&self.0), ServerName::try_from(name)) {
            (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
            _ => false,
        }
    }
}

/// Checks all of a server's certificate but its name, as rustls does of a client's. Both ends check
/// the name once they are told it: whoever asks for a status does not know it sooner.
#[derive(Debug)]
struct AnyName {
    roots: Arc<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, all)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
