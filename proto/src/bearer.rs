//! The token that a client shows on each call.

use tonic::{Request, Status, metadata::AsciiMetadataValue, service::Interceptor};

/// An interceptor that puts a token in each call's `authorization` header. The default has no token.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Bearer {
    /// Makes the interceptor for a token. Returns `None` if the token is not printable ASCII.
    pub fn new(token: &str) -> Option<Self> {
        if !token.is_ascii() {
            return None;
        }
        let mut header: AsciiMetadataValue = format!("Bearer {token}").parse().ok()?;
        header.set_sensitive(true);
        Some(Self(Some(header)))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}
