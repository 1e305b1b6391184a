//! TLS to a server whose certificate must come from the authorities in `sslrootcert`.
//!
//! sqlx trusts the system's authorities beside those, and takes no verifier of ours. Under `verify-ca`, any
//! website's certificate would then pass for the database's. So sqlx connects to a socket in a private
//! folder, and this module carries each connection on over TLS.

use std::{fs::Permissions, io, os::unix::fs::PermissionsExt, path::Path, sync::Arc, time::Duration};

use rustls::pki_types::ServerName;
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy, split},
    net::{TcpStream, UnixListener, UnixStream},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tokio_util::task::AbortOnDropHandle;

use super::{
    settings::PrivateTrust,
    tls::{client_config, tls_error},
};
use crate::store::timeout::{CONNECT_TIMEOUT, no_answer};

/// PostgreSQL's SSLRequest: its length, and its code.
const SSL_REQUEST: [u32; 2] = [8, 80_877_103];
/// The wait after a failure to accept a connection.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// The wait after the server has refused a connection.
const REFUSAL_PAUSE: Duration = Duration::from_millis(100);

/// A local socket whose connections are carried on to the server, for as long as this lives.
pub(super) struct Relay {
    folder: TempDir,
    _task: AbortOnDropHandle<()>,
}

/// The server that a relay leads to.
#[derive(Clone)]
pub(super) struct Server {
    pub host: String,
    pub port: u16,
    pub trust: PrivateTrust,
}

impl Relay {
    /// Starts to relay. It connects once first, so that a bad certificate is named before sqlx sees a closed
    /// connection.
    pub(super) async fn start(server: Server) -> sqlx::Result<Self> {
        server.connect().await?;
        let folder = tempfile::Builder::new()
            .prefix("proverd-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let listener = UnixListener::bind(folder.path().join(format!(".s.PGSQL.{}", server.port)))?;
        let task = tokio::spawn(server.accept_from(listener));
        Ok(Self { folder, _task: AbortOnDropHandle::new(task) })
    }

    /// The folder of the socket, which is what libpq's `host` names.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Server {
    /// Carries each connection to the listener. It never returns.
    async fn accept_from(self, listener: UnixListener) {
        loop {
            match listener.accept().await {
                Ok((client, _)) => {
                    tokio::spawn(self.clone().carry(client));
                }
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }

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
        timeout(CONNECT_TIMEOUT, handshake).await.map_err(|_| no_answer())?
    }

    /// Connects to a server that may be restarting. sqlx waits out a refusal, but here it would see only a
    /// connection that was accepted and then closed.
    async fn connect_through_restart(&self) -> sqlx::Result<TlsStream<TcpStream>> {
        let deadline = Instant::now() + CONNECT_TIMEOUT;
        loop {
            let result = self.connect().await;
            let is_refused = matches!(&result, Err(sqlx::Error::Io(error)) if error.kind() == io::ErrorKind::ConnectionRefused);
            if !is_refused || Instant::now() >= deadline {
                return result;
            }
            sleep(REFUSAL_PAUSE).await;
        }
    }

    /// Copies bytes both ways between one client and the server.
    async fn carry(self, mut client: UnixStream) {
        let (mut from_server, mut to_server) = match self.connect_through_restart().await {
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
