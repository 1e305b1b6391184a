//! Lets a call be answered before its body has been read.
//!
//! hyper would close its connection, or over HTTP/2 reset its stream. Many clients, curl among them, then report
//! that in place of the refusal. So the rest of the body is read and thrown away, for a while.

use std::{
    mem,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http::Request;
use http_body::Frame;
use http_body_util::BodyExt;
use tokio::{runtime::Handle, sync::Semaphore, time::timeout};
use tonic::{Status, body::Body};

/// How long a client may go on sending after its answer.
const MAX_DISCARDING: Duration = Duration::from_secs(30);
/// The places of the bodies that are being thrown away, which are charged to nobody. Without one, a client still
/// gets its answer, if it reads that before it sends more.
static DISCARDING: Semaphore = Semaphore::const_new(1024);

/// Gives a request a body that is read to its end even if its handler does not.
pub fn allow(request: Request<Body>) -> Request<Body> {
    request.map(|body| Body::new(DiscardsRest(body)))
}

struct DiscardsRest(Body);

impl http_body::Body for DiscardsRest {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }
}

impl Drop for DiscardsRest {
    fn drop(&mut self) {
        if http_body::Body::is_end_stream(self) {
            return;
        }
        let Ok(runtime) = Handle::try_current() else { return };
        let Ok(place) = DISCARDING.try_acquire() else { return };
        let mut rest = mem::take(&mut self.0);
        let discard = async move {
            while let Some(Ok(_)) = rest.frame().await {}
            drop(place);
        };
        runtime.spawn(timeout(MAX_DISCARDING, discard));
    }
}
