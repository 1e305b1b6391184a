//! TLS to a server whose certificate must come from the authorities in `sslrootcert`.
//!
//! sqlx trusts the system's authorities beside those, and takes no verifier of ours. Under `verify-ca`, any
//! website's certificate would then pass for the database's. So sqlx connects to a socket in a private
//! folder, and this module carries each connection on over TLS.

use std::{fs::Permissions, io, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy, split},
    net::{TcpStream, UnixListener, UnixStream},
    time::{sleep, timeout},
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tokio_util::task::AbortOnDropHandle;

use super::{CONNECT_TIMEOUT, settings::PrivateTrust};

/// PostgreSQL's SSLRequest: its length, and its code.
const SSL_REQUEST: [u32; 2] = [8, 80_877_103];

/// It relays for as long as it lives.
pub(in crate::store) struct Relay {
    folder: TempDir,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub(super) struct Server {
    pub host: String,
    pub port: u16,
    pub trust: PrivateTrust,
}

impl Relay {
    /// Connects once, so that a bad certificate is named before sqlx sees a closed connection.
    pub(super) async fn start(server: Server) -> sqlx::Result<Self> {
        server.connect().await?;
        let mut private = tempfile::Builder::new();
        let folder = private.prefix("proverd-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let listener = UnixListener::bind(folder.path().join(format!(".s.PGSQL.{}", server.port)))?;
        let accept = async move {
            loop {
                match listener.accept().await {
                    Ok((client, _)) => drop(tokio::spawn(server.clone().carry(client))),
                    Err(_) => sleep(CONNECT_TIMEOUT / 50).await,
                }
            }
        };
        Ok(Self { folder, _task: AbortOnDropHandle::new(tokio::spawn(accept)) })
    }

    /// What libpq's `host` is for a socket.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

fn tls_error(cause: impl std::fmt::Display) -> sqlx::Error {
    sqlx::Error::Tls(cause.to_string().into())
}

impl Server {
    async fn connect(&self) -> sqlx::Result<TlsStream<TcpStream>> {
        let connector = TlsConnector::from(Arc::new(client_config(&self.trust)?));
        let name = ServerName::try_from(self.host.clone()).map_err(tls_error)?;
        let address = self.trust.address.map_or(self.host.clone(), |address| address.to_string());
        let handshake = async {
            let mut plain = TcpStream::connect((address, self.port)).await?;
            plain.set_nodelay(true)?;
            plain.write_all(SSL_REQUEST.map(u32::to_be_bytes).as_flattened()).await?;
            if plain.read_u8().await? != b'S' {
                return Err(tls_error("the server does not offer TLS"));
            }
            connector.connect(name, plain).await.map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData => tls_error(error),
                _ => error.into(),
            })
        };
        timeout(CONNECT_TIMEOUT, handshake).await.map_err(|_| crate::store::no_answer())?
    }

    async fn carry(self, mut client: UnixStream) {
        let (mut from_server, mut to_server) = match self.connect().await {
            Ok(server) => split(server),
            Err(error) => return tracing::warn!(%error, "a connection to the database failed"),
        };
        let (mut from_client, mut to_client) = client.split();
        // Either end stops both, since a server that has vanished would never close its half.
        tokio::select! {
            _ = copy(&mut from_client, &mut to_server) => {}
            _ = copy(&mut from_server, &mut to_client) => {}
        }
    }
}

/// The files are read for each connection, so that renewed ones are used.
fn client_config(trust: &PrivateTrust) -> sqlx::Result<ClientConfig> {
    let certificates = |setting, file: &Path| {
        let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        all.map_err(|error| tls_error(format_args!("{setting} cannot be read: {error}")))
    };
    let authorities = certificates("sslrootcert", &trust.authorities)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
    let standard = standard.map_err(|_| tls_error("sslrootcert holds no certificate"))?;
    let verifier = Arc::new(LikeLibpq { standard, authorities, checks_name: trust.checks_name });

    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(tls_error)?.dangerous().with_custom_certificate_verifier(verifier);
    match (&trust.client_certificate, &trust.client_key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(certificate), Some(key)) => {
            let key = PrivateKeyDer::from_pem_file(key);
            let key =
                key.map_err(|_| tls_error("sslkey must be a file with an unencrypted key in PEM form"))?;
            builder.with_client_auth_cert(certificates("sslcert", certificate)?, key).map_err(tls_error)
        }
        _ => Err(tls_error("sslcert and sslkey must be given together")),
    }
}

/// rustls's own checks, but for two things that libpq allows.
#[derive(Debug)]
struct LikeLibpq {
    standard: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl ServerCertVerifier for LikeLibpq {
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
