//! Telling a call that a proxy has cut off from one that the daemon or the connection has failed.

use std::time::{Duration, Instant};

use proverd_proto::root_cause;
use tonic::{Code, Status, TimeoutExpired};
use tonic_types::StatusExt;

use crate::error::{Error, Result};

/// A call that fails sooner was not cut off for its silence. More likely, the proxy finds no daemon.
const SHORTEST_PROXY_TIMEOUT: Duration = Duration::from_millis(500);

/// Makes a call. If a proxy ends it for its silence, the error is one that [`Error::is_cut_off`].
pub(crate) async fn noting_cuts<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T> {
    let start = Instant::now();
    call.await.map_err(|status| {
        let silence = start.elapsed();
        if silence >= SHORTEST_PROXY_TIMEOUT && is_from_proxy(&status) {
            return Error::cut_off(silence);
        }
        status.into()
    })
}

fn is_from_proxy(status: &Status) -> bool {
    // The daemon gives a reason with each of its failures.
    if status.get_details_error_info().is_some() {
        return false;
    }
    match root_cause(status) {
        // The call's own deadline.
        Some(cause) if cause.is::<TimeoutExpired>() => false,
        // These are tonic's codes for a stream that was reset. A connection that broke has others.
        Some(_) => matches!(status.code(), Code::Internal | Code::Cancelled),
        // An answer such as nginx's 504, which tonic calls `Internal` if it comes with a page of HTML.
        None => matches!(status.code(), Code::Unavailable | Code::Internal | Code::Unknown),
    }
}
