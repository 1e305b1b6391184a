//! The port on which a daemon or a worker serves gRPC, and its settings of HTTP/2.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use hyper_util::{
    rt::{TokioExecutor, TokioTimer},
    server::conn::auto::Builder,
};
use tokio_util::sync::CancellationToken;

use super::{
    descriptors,
    listener::{Handler, Listener, Protocol},
};
use crate::{
    config::ServerTls,
    devices::{CONNECTION_WINDOW_BYTES, STREAM_WINDOW_BYTES},
    problem::Result,
};

/// The largest HTTP/2 frame. Like the windows, it lets a witness cross loopback at memory speed.
const MAX_FRAME_BYTES: u32 = 256 << 10;
/// The time between pings, which notice a client that vanished, so that its work is cancelled.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(30);
const MAX_STREAMS_PER_CONNECTION: u32 = 1024;
/// The smallest memory budget under which HTTP/2's windows have their full size.
const BUDGET_FOR_FULL_WINDOWS: u64 = 2 << 30;
const MAX_WINDOW_DIVISOR: u64 = 16;

/// Returns by how much the windows shrink under a small budget. What a client sends ahead of its call's
/// handler is charged to nobody, and only the windows bound it.
fn window_divisor(memory_budget: u64) -> u32 {
    BUDGET_FOR_FULL_WINDOWS.div_ceil(memory_budget.max(1)).min(MAX_WINDOW_DIVISOR) as u32
}

/// The open port of `--listen`.
pub struct GrpcPort {
    listener: Listener,
    protocol: Arc<Protocol>,
}

impl GrpcPort {
    /// Reads the certificates, and listens on `address`.
    pub async fn open(
        address: SocketAddr,
        tls: &ServerTls,
        max_connection_age: Option<Duration>,
        memory_budget: u64,
    ) -> Result<Self> {
        let divisor = window_divisor(memory_budget);
        let mut http = Builder::new(TokioExecutor::new()).http2_only();
        http.http2()
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW_BYTES / divisor)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES / divisor)
            .max_frame_size(MAX_FRAME_BYTES)
            .keep_alive_interval(KEEP_ALIVE_INTERVAL)
            // Each refused call whose client is still sending can count as one, and must not end its connection.
            .max_local_error_reset_streams(None)
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION);
        let protocol = Protocol { http, tls: tls.follow()?, max_age: max_connection_age };
        let listener = Listener::bind("--listen", address, descriptors::for_grpc(memory_budget)).await?;
        Ok(Self { listener, protocol: Arc::new(protocol) })
    }

    /// Returns the address that was bound.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Accepts connections until `end`. Then it tells them to go away, and waits for their calls.
    pub async fn serve(&self, handler: Handler, end: &CancellationToken) {
        self.listener.serve(&self.protocol, handler, end).await;
    }
}
