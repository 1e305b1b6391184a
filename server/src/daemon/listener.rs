//! A port that a flag names: accepting its connections, and serving HTTP on each.

use std::{
    convert::Infallible,
    future::pending,
    io::{self, ErrorKind},
    net::SocketAddr,
    pin::pin,
    sync::Arc,
    time::Duration,
};

use axum::extract::ConnectInfo;
use futures::FutureExt;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::{
    net::{TcpListener, TcpStream},
    select,
    sync::watch,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::{either::Either, sync::CancellationToken, task::TaskTracker};
use tonic::{body::Body, transport::server::TcpConnectInfo};
use tower::{ServiceExt, util::BoxCloneSyncService};

use super::{
    connections::{Connection, Connections, Place},
    descriptors,
};
use crate::{
    problem::{Problem, Result},
    service::UnreadStreams,
};

/// The wait after a failed accept. Its cause, such as a lack of descriptors, would fail the next one too.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest head of a request to the HTTP port.
const MAX_HTTP_HEAD_BYTES: usize = 64 << 10;

/// What answers the requests of a port.
pub type Handler = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// How one connection speaks HTTP.
#[derive(Clone)]
pub struct Http {
    /// The version of HTTP, and its settings.
    pub builder: Builder<TokioExecutor>,
    /// How many requests may be left unread while the others still get their bytes.
    pub max_unread_streams: usize,
}

/// How the connections of a port are served.
pub struct Protocol {
    /// Gives the settings of a new connection that is one of so many.
    pub http: Box<dyn Fn(usize) -> Http + Send + Sync>,
    /// The TLS for a new connection, if the port has any.
    pub tls: Option<watch::Receiver<TlsAcceptor>>,
    /// The age at which a connection is told to go away.
    pub max_age: Option<Duration>,
}

/// An open port, with a limit on its connections.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    connections: Connections,
}

impl Listener {
    /// Listens on the address that `flag` gave.
    pub async fn bind(flag: &str, address: SocketAddr, max_connections: usize) -> Result<Self> {
        let unusable = |error| Problem::bad_config(format!("{flag} {address} cannot be used: {error}"));
        let socket = TcpListener::bind(address).await.map_err(unusable)?;
        let address = socket.local_addr().map_err(unusable)?;
        Ok(Self { socket, address, connections: Connections::new(max_connections) })
    }

    /// Opens the port for metrics and probes. Its connections have places of their own.
    pub async fn for_http(address: SocketAddr) -> Result<Self> {
        Self::bind("--http", address, descriptors::for_http()).await
    }

    /// Returns the address that was bound, which has a real port in place of 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves HTTP/1 for ever.
    pub async fn serve_http(self, routes: axum::Router) {
        let mut builder = Builder::new(TokioExecutor::new()).http1_only();
        // With a timer, hyper closes a connection that sends no request for 30 s.
        builder.http1().timer(TokioTimer::new()).max_buf_size(MAX_HTTP_HEAD_BYTES);
        let http = Http { builder, max_unread_streams: 0 };
        let protocol = Arc::new(Protocol { http: Box::new(move |_| http.clone()), tls: None, max_age: None });
        let routes = ServiceExt::<Request<Body>>::map_response(routes, |response| response.map(Body::new));
        self.serve(&protocol, Handler::new(routes), &CancellationToken::new()).await;
    }

    /// Accepts connections until `end`. Then it tells them to go away, and waits for their calls.
    pub async fn serve(&self, protocol: &Arc<Protocol>, handler: Handler, end: &CancellationToken) {
        let tasks = TaskTracker::new();
        while let Some((socket, peer)) = end.run_until_cancelled(self.accept()).await {
            let place = self.connections.admit().await;
            let server = ConnectionServer {
                protocol: protocol.clone(),
                handler: handler.clone(),
                end: end.clone(),
                peer,
                place,
            };
            tasks.spawn(server.run(socket));
        }
        tasks.close();
        tasks.wait().await;
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(address = %self.address, %error, "a connection could not be accepted");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

/// What serves one connection.
struct ConnectionServer {
    protocol: Arc<Protocol>,
    handler: Handler,
    end: CancellationToken,
    peer: SocketAddr,
    place: Place,
}

impl ConnectionServer {
    async fn run(self, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let secured = select! {
            secured = self.secure(socket) => secured,
            () = self.place.connection.evicted() => return,
        };
        match secured {
            Ok(stream) => self.serve(stream).await,
            Err(error) => tracing::debug!(peer = %self.peer, %error, "a TLS handshake failed"),
        }
    }

    async fn secure(&self, socket: TcpStream) -> io::Result<Either<TcpStream, TlsStream<TcpStream>>> {
        let Some(tls) = &self.protocol.tls else { return Ok(Either::Left(socket)) };
        let handshake = tls.borrow().accept(socket);
        Ok(Either::Right(timeout(HANDSHAKE_TIMEOUT, handshake).await??))
    }

    async fn serve(&self, stream: Either<TcpStream, TlsStream<TcpStream>>) {
        let connection = &self.place.connection;
        let http = (self.protocol.http)(self.place.rank);
        let unread_streams = UnreadStreams::new(http.max_unread_streams);
        let service = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(unread_streams.clone());
            answer(self.handler.clone(), connection.clone(), self.peer, request)
        });
        let mut serving = pin!(http.builder.serve_connection(TokioIo::new(stream), service));
        let mut is_time_to_go = pin!(self.time_to_go().fuse());
        loop {
            select! {
                ended = serving.as_mut() => {
                    if let Err(error) = ended {
                        tracing::debug!(peer = %self.peer, %error, "a connection failed");
                    }
                    return;
                }
                () = &mut is_time_to_go => serving.as_mut().graceful_shutdown(),
                () = connection.evicted() => {
                    // The client is told to go away if that needs no wait, since the new connection is waiting.
                    serving.as_mut().graceful_shutdown();
                    let _ = serving.now_or_never();
                    return;
                }
            }
        }
    }

    /// Waits until the client should take its next calls to another connection.
    async fn time_to_go(&self) {
        let too_old = async {
            match self.protocol.max_age {
                Some(age) => sleep(age).await,
                None => pending().await,
            }
        };
        self.end.run_until_cancelled(too_old).await;
    }
}

/// Answers one request, and counts its connection as in use until the response has ended.
async fn answer(
    handler: Handler,
    connection: Connection,
    peer: SocketAddr,
    mut request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    let call = connection.begin_call();
    let extensions = request.extensions_mut();
    extensions.insert(connection);
    // axum and tonic each look for the peer under a type of their own.
    extensions.insert(ConnectInfo(peer));
    extensions.insert(TcpConnectInfo { local_addr: None, remote_addr: Some(peer) });

    let response = handler.oneshot(request.map(Body::new)).await?;
    let keep_call_open = move |error| {
        let _lives_as_long_as_the_body = &call;
        error
    };
    Ok(response.map(|body| Body::new(body.map_err(keep_call_open))))
}
