//! The port on which a daemon or a worker serves gRPC, and its settings of HTTP.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use hyper_util::{
    rt::{TokioExecutor, TokioTimer},
    server::conn::auto::Builder,
};
use tokio_util::sync::CancellationToken;

use super::{
    descriptors,
    listener::{Handler, Http, Listener, Protocol},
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
/// The first connection's window is one part in this many of the memory budget.
const WINDOW_ONE_PART_IN: u64 = 32;
/// About what HTTP/2 starts a stream with.
const MIN_STREAM_WINDOW_BYTES: u32 = 64 << 10;
/// A large connection window holds this many stream windows.
const STREAMS_PER_WINDOW: u32 = 8;
/// A smaller one holds as few as two, so that each can be this large. That is 10 MB/s at a round trip of 50 ms.
const FAIR_STREAM_WINDOW_BYTES: u32 = 512 << 10;
/// The most that is read ahead of a call over HTTP/1, which is also the longest head of its request.
const HTTP1_BUFFER_BYTES: usize = 32 << 10;

/// The versions of HTTP that a port speaks.
#[derive(Clone, Copy)]
pub enum Versions {
    /// For gRPC alone.
    Http2,
    /// For JSON too.
    Http1And2,
}

/// Returns the window of a new connection that is one of `open`.
///
/// What a client sends ahead of its call's handler is charged to nobody, and only the windows bound it. So the
/// nth connection gets an nth of what the first did, and their sum grows only with the logarithm of n.
fn connection_window(memory_budget: u64, open: usize) -> u32 {
    let share = memory_budget / WINDOW_ONE_PART_IN / open as u64;
    share.clamp(2 * u64::from(MIN_STREAM_WINDOW_BYTES), CONNECTION_WINDOW_BYTES.into()) as u32
}

fn http(versions: Versions, connection_window: u32) -> Http {
    let least_stream_window = FAIR_STREAM_WINDOW_BYTES.min(connection_window / 2);
    let stream_window =
        (connection_window / STREAMS_PER_WINDOW).clamp(least_stream_window, STREAM_WINDOW_BYTES);
    let mut builder = match versions {
        Versions::Http2 => Builder::new(TokioExecutor::new()).http2_only(),
        Versions::Http1And2 => Builder::new(TokioExecutor::new()),
    };
    // An idle connection stays until its place is needed. One that closed by itself would race a balancer's next call.
    builder.http1().header_read_timeout(None).max_buf_size(HTTP1_BUFFER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .initial_stream_window_size(stream_window)
        .initial_connection_window_size(connection_window)
        .max_frame_size(MAX_FRAME_BYTES.min(stream_window))
        .keep_alive_interval(KEEP_ALIVE_INTERVAL)
        // Each refused call whose client is still sending can count as one, and must not end its connection.
        .max_local_error_reset_streams(None)
        .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION);
    Http { builder, max_unread_streams: (connection_window / stream_window - 1) as usize }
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
        versions: Versions,
        tls: &ServerTls,
        max_connection_age: Option<Duration>,
        memory_budget: u64,
    ) -> Result<Self> {
        let http = Box::new(move |open| http(versions, connection_window(memory_budget, open)));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_windows_of_a_thousand_connections_fit_in_the_budget() {
        for budget in [256 << 20, 4 << 30, 64 << 30] {
            let windows = (1..=1024).map(|open| u64::from(connection_window(budget, open)));
            assert!(windows.sum::<u64>() < budget * 2 / 3);
        }
        assert_eq!(connection_window(4 << 30, 4), CONNECTION_WINDOW_BYTES);
    }
}
