//! The TLS settings of a connection that trusts only the authorities in `sslrootcert`.

use std::{path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};

use super::settings::PrivateTrust;

/// Wraps a cause as sqlx's error for TLS.
pub(super) fn tls_error(cause: impl std::fmt::Display) -> sqlx::Error {
    sqlx::Error::Tls(cause.to_string().into())
}

/// Reads the PEM file that a setting names.
fn certificates(setting: &str, file: &Path) -> sqlx::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    all.map_err(|error| tls_error(format_args!("{setting} cannot be read: {error}")))
}

/// Reads the certificates and the key. It is called for each connection, so that renewed files are used.
pub(super) fn client_config(trust: &PrivateTrust) -> sqlx::Result<ClientConfig> {
    let authorities = certificates("sslrootcert", &trust.authorities)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .map_err(|_| tls_error("sslrootcert holds no certificate"))?;
    let verifier = Arc::new(LibpqVerifier { standard, authorities, checks_name: trust.checks_name });

    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(tls_error)?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    match (&trust.client_certificate, &trust.client_key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key)
                .map_err(|_| tls_error("sslkey must be a file with an unencrypted key in PEM form"))?;
            let chain = certificates("sslcert", certificate)?;
            builder.with_client_auth_cert(chain, key).map_err(tls_error)
        }
        _ => Err(tls_error("sslcert and sslkey must be given together")),
    }
}

/// rustls's own checks, but for two things that libpq allows: an unchecked name, and a self-signed server.
#[derive(Debug)]
struct LibpqVerifier {
    standard: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl ServerCertVerifier for LibpqVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext, Other};
        use rustls::Error::InvalidCertificate;
        match self.standard.verify_server_cert(certificate, intermediates, name, ocsp_response, now) {
            // The name is checked last, once the chain has passed.
            Err(InvalidCertificate(NotValidForName | NotValidForNameContext { .. })) if !self.checks_name => {
            }
            // A self-signed server shows its authority's own certificate. Its dates have passed their check.
            Err(InvalidCertificate(Other(_))) if self.authorities.contains(certificate) => {
                if self.checks_name {
                    verify_server_name(&certificate.try_into()?, name)?;
                }
            }
            verdict => return verdict,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
