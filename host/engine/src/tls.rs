//! TLS with the user's own certificates. curl takes some that the web's rules refuse, and so does this.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;

pub(crate) fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// `pem` holds a certificate and its key.
pub(crate) fn identity(pem: &[u8]) -> Result<CertifiedKey, &'static str> {
    let advice = "a PEM certificate and its unencrypted PEM key are needed; if they are two files, add --key";
    let (chain, key) = (certificates(pem), PrivateKeyDer::from_pem_slice(pem).map_err(|_| advice)?);
    let key = aws_lc_rs::default_provider().key_provider.load_private_key(key);
    let key =
        key.map_err(|_| "its key is of a kind that can't be used; use ECDSA, Ed25519, or RSA of 2048 bits or more")?;
    let identity = CertifiedKey::new(chain, key);
    // A version 1 certificate can't be parsed here, and needn't be: judging it is the server's business.
    match identity.keys_match() {
        Err(Error::NoCertificatesPresented) => Err(advice),
        Err(Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => Err("the key is not this certificate's"),
        _ => Ok(identity),
    }
}

/// With no `roots`, the system's are trusted.
pub(crate) fn config(
    roots: &[CertificateDer<'static>],
    identity: Option<&Arc<CertifiedKey>>,
    insecure: bool,
) -> Result<ClientConfig, Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let usual: Option<Arc<dyn ServerCertVerifier>> = match roots {
        _ if insecure => None,
        [] => Some(Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?)),
        _ => {
            let verifier = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone()).build();
            Some(verifier.map_err(|_| Error::General("--cacert holds no certificate that can be read".into()))?)
        }
    };
    let verifier = Arc::new(Verifier { usual, pinned: roots.to_vec(), provider: provider.clone() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
        None => builder.with_no_client_auth(),
    })
}

#[derive(Debug)]
struct Verifier {
    /// `None` under `--insecure`.
    usual: Option<Arc<dyn ServerCertVerifier>>,
    /// A server may present one of these itself, though `openssl req -x509` marks it as an authority's.
    pinned: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

fn verify_pinned(presented: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Result<(), Error> {
    let validity =
        Certificate::from_der(presented).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    rustls::client::verify_server_name(&ParsedCertificate::try_from(presented)?, name)
}

/// A certificate with no alternative names goes by its common name.
fn has_common_name(presented: &CertificateDer<'_>, name: &ServerName<'_>) -> bool {
    let Ok(Certificate { tbs_certificate: certificate, .. }) = Certificate::from_der(presented) else { return false };
    let wanted = format!("CN={}", name.to_str());
    matches!(certificate.get::<SubjectAltName>(), Ok(None))
        && certificate.subject.0.iter().any(|part| part.to_string().eq_ignore_ascii_case(&wanted))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let outcome = match &self.usual {
            None => Ok(()),
            Some(_) if self.pinned.contains(presented) => verify_pinned(presented, name, now),
            Some(usual) => usual.verify_server_cert(presented, chain, name, ocsp, now).map(drop),
        };
        // The name is checked last, so the rest has passed.
        match outcome {
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.pinned.is_empty() && has_common_name(presented, name) => Ok(()),
            outcome => outcome,
        }
        .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.usual {
            Some(_) => verify_tls12_signature(
                message,
                certificate,
                signature,
                &self.provider.signature_verification_algorithms,
            ),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.usual {
            Some(_) => verify_tls13_signature(
                message,
                certificate,
                signature,
                &self.provider.signature_verification_algorithms,
            ),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
