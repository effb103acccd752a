//! Verifying the certificates that PostgreSQL's own manual tells operators to make.
//!
//! The usual rules for certificates on the web refuse three things that such certificates have: a
//! server's certificate that is its own authority, X.509 version 1, and a host that is named only
//! in the common name. So a certificate that those rules refuse is still accepted if all of this
//! holds:
//!
//! - it is in the user's own file of authorities, or the chain that the server sends leads there;
//! - it and that chain are within their dates;
//! - it names the host, in its common name only if it has no alternative names.
//!
//! The system's authorities get no such leniency, nor does a chain with constraints on names.

use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::WebPkiSupportedAlgorithms;
use tokio_rustls::rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime,
};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{rfc4519::CN, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

const MAX_INTERMEDIATES: u8 = 4;

#[derive(Debug)]
pub(super) struct Verifier {
    strict: Arc<WebPkiServerVerifier>,
    /// From the user's own file.
    own: Vec<Certificate>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(super) fn new(
        strict: Arc<WebPkiServerVerifier>,
        own: &[CertificateDer<'_>],
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let own = own.iter().filter_map(|der| Certificate::from_der(der).ok());
        let own = own.filter(|own| !has_extension(own, rfc5280::ID_CE_NAME_CONSTRAINTS)).collect();
        Self { strict, own, algorithms }
    }

    /// Whether an authority in the user's file has signed `server`, or one of `chain` that leads to it.
    fn has_chain(&self, server: &Certificate, chain: &[CertificateDer<'_>], now: UnixTime) -> bool {
        let (mut signed, mut chain) = (server.clone(), chain.iter());
        for depth in 0..=MAX_INTERMEDIATES {
            if self.own.iter().any(|own| self.has_signed(own, &signed, depth)) {
                return true;
            }
            let next = chain.next().and_then(|der| Certificate::from_der(der).ok());
            match next.filter(|next| is_plain_intermediate(next) && check_dates(next, now).is_ok())
            {
                Some(next) if self.has_signed(&next, &signed, depth) => signed = next,
                _ => break,
            }
        }
        false
    }

    /// `depth` is how many intermediates lie between `authority` and the server.
    fn has_signed(&self, authority: &Certificate, signed: &Certificate, depth: u8) -> bool {
        let body = &authority.tbs_certificate;
        let may_sign = match (body.get::<BasicConstraints>(), body.get::<KeyUsage>()) {
            (Ok(Some((_, basic))), Ok(usage)) => {
                basic.ca
                    && basic.path_len_constraint.is_none_or(|most| depth <= most)
                    && usage.is_none_or(|(_, usage)| usage.key_cert_sign())
            }
            _ => is_version_1(authority) && body.subject == body.issuer,
        };
        let algorithms = self.algorithms.all.iter().copied();
        let algorithms =
            algorithms.filter(|it| is(&signed.signature_algorithm, &it.signature_alg_id()));
        may_sign
            && body.subject == signed.tbs_certificate.issuer
            && signed.tbs_certificate.to_der().is_ok_and(|message| {
                verifies(authority, algorithms, &message, signed.signature.raw_bytes())
            })
    }

    /// Checks the server's part in the handshake, unless the strict rules can read its certificate.
    fn verify_version_1(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Option<Result<HandshakeSignatureValid, Error>> {
        let server = Certificate::from_der(server).ok().filter(is_version_1)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter().copied());
        Some(match verifies(&server, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.strict.verify_server_cert(der, intermediates, host, ocsp, now).or_else(|error| {
            let Ok(server) = Certificate::from_der(der) else { return Err(error) };
            // What extensions mean is left to the strict rules, which look at the name last.
            let has_no_other_fault = is_version_1(&server) || is_wrong_name(&error);
            let is_trusted = self.own.contains(&server)
                || has_no_other_fault && self.has_chain(&server, intermediates, now);
            if !is_trusted {
                return Err(error);
            }
            check_dates(&server, now)?;
            if has_extension(&server, rfc5280::ID_CE_SUBJECT_ALT_NAME) {
                verify_server_name(&ParsedCertificate::try_from(der)?, host)?;
            } else if !has_common_name(&server, &host.to_str()) {
                return Err(CertificateError::NotValidForName.into());
            }
            Ok(ServerCertVerified::assertion())
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_version_1(message, server, signed)
            .unwrap_or_else(|| self.strict.verify_tls12_signature(message, server, signed))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_version_1(message, server, signed)
            .unwrap_or_else(|| self.strict.verify_tls13_signature(message, server, signed))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.strict.supported_verify_schemes()
    }
}

fn is_wrong_name(error: &Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(error, Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let dates = certificate.tbs_certificate.validity;
    match Duration::from_secs(now.as_secs()) {
        now if now < dates.not_before.to_unix_duration() => Err(CertificateError::NotValidYet),
        now if now > dates.not_after.to_unix_duration() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// Whether it has extensions, and only those that are checked here or restrict nothing.
fn is_plain_intermediate(certificate: &Certificate) -> bool {
    let plain = [
        rfc5280::ID_CE_BASIC_CONSTRAINTS,
        rfc5280::ID_CE_KEY_USAGE,
        rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER,
        rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER,
    ];
    let extensions = certificate.tbs_certificate.extensions.as_ref();
    extensions.is_some_and(|all| all.iter().all(|it| plain.contains(&it.extn_id)))
}

fn is_version_1(certificate: &Certificate) -> bool {
    let body = &certificate.tbs_certificate;
    body.version == Version::V1 && body.extensions.is_none()
}

fn has_extension(certificate: &Certificate, id: ObjectIdentifier) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|it| it.extn_id == id)
}

/// As in libpq, only the first common name counts, and `*.` stands for one label.
fn has_common_name(certificate: &Certificate, host: &str) -> bool {
    let mut parts = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let Some(name) = parts.find(|part| part.oid == CN).map(|part| part.value.value()) else {
        return false;
    };
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    [Some(host), wildcard.as_deref()]
        .iter()
        .flatten()
        .any(|it| it.as_bytes().eq_ignore_ascii_case(name))
}

/// Whether the key of `signer` has signed `message`, by one of `algorithms`.
fn verifies(
    signer: &Certificate,
    algorithms: impl Iterator<Item = &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    let mut algorithms = algorithms.filter(|it| is(&key.algorithm, &it.public_key_alg_id()));
    algorithms.any(|it| {
        it.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    })
}

/// Whether `algorithm` is the one whose encoding has these `contents`.
fn is(algorithm: &AlgorithmIdentifierOwned, contents: &[u8]) -> bool {
    algorithm
        .to_der()
        .is_ok_and(|der| AnyRef::from_der(&der).is_ok_and(|it| it.value() == contents))
}
