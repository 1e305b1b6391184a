//! Who is calling, and whether they may. Nothing of a request's body is read before this has passed.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response, header::AUTHORIZATION};
use http_body::Frame;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Directory, Role, Tenant, TokenHash};
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use crate::problem::{Problem, Result};

/// The tenant of a call, for its handler.
#[derive(Clone)]
pub struct Caller(pub Arc<str>);

enum Needs {
    Nothing,
    Role(Role),
    /// An admin of the default tenant, since the devices serve all tenants.
    Operator,
}

/// A method that is not listed needs the most.
fn needs(path: &str) -> Needs {
    let (service, method) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
    match (service.strip_prefix("proverd.v1.").unwrap_or(service), method) {
        (
            "grpc.health.v1.Health"
            | "grpc.reflection.v1.ServerReflection"
            | "grpc.reflection.v1alpha.ServerReflection",
            _,
        ) => Needs::Nothing,
        ("Verifier" | "Pairings", _) | ("Circuits", "GetCircuit" | "ListCircuits" | "ExportVerifyingKey") => {
            Needs::Role(Role::Verify)
        }
        ("Prover" | "Jobs", _)
        | ("Circuits", "CreateUpload" | "WriteUpload" | "GetUpload" | "DeleteUpload" | "DownloadArtifact") => {
            Needs::Role(Role::Prove)
        }
        ("Circuits", _) => Needs::Role(Role::Admin),
        _ => Needs::Operator,
    }
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn unknown_token() -> Problem {
    Problem::new(ErrorReason::Unauthenticated, "the token is not known, or has been revoked")
}

pub fn is_operator(tenant: &str, role: Role) -> bool {
    (tenant, role) == (Tenant::DEFAULT, Role::Admin)
}

async fn admit(directory: &Directory, hash: &TokenHash, needs: Needs) -> Result<Caller> {
    let (tenant, role) = directory.find_holder(hash).await?.ok_or_else(unknown_token)?;
    let wanted = match needs {
        Needs::Role(needed) if role < needed => format!("the role {}", needed.name()),
        Needs::Operator if !is_operator(&tenant, role) => {
            format!("the role admin in the tenant {}", Tenant::DEFAULT)
        }
        _ => return Ok(Caller(tenant.into())),
    };
    Err(Problem::new(ErrorReason::PermissionDenied, format!("this call needs a token with {wanted}")))
}

/// With no directory, every caller is the default tenant's admin.
#[derive(Clone)]
pub struct Tokens(pub Option<Arc<Directory>>);

impl<S> Layer<S> for Tokens {
    type Service = Guarded<S>;

    fn layer(&self, inner: S) -> Guarded<S> {
        Guarded(inner, self.0.clone())
    }
}

#[derive(Clone)]
pub struct Guarded<S>(S, Option<Arc<Directory>>);

impl<S> Service<Request<Body>> for Guarded<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send, Error: Send> + Clone + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let (directory, needs) = match (self.1.clone(), needs(request.uri().path())) {
            (_, Needs::Nothing) => return Box::pin(self.0.call(request)),
            (None, _) => {
                request.extensions_mut().insert(Caller(Tenant::DEFAULT.into()));
                return Box::pin(self.0.call(request));
            }
            (Some(directory), needs) => (directory, needs),
        };
        let (fresh, hash) = (self.0.clone(), bearer_token(request.headers()).map(TokenHash::of));
        let mut ready = std::mem::replace(&mut self.0, fresh);
        Box::pin(async move {
            let missing = || {
                Problem::new(
                    ErrorReason::Unauthenticated,
                    "this daemon needs a token; set PROVERD_TOKEN, or send `authorization: Bearer TOKEN`",
                )
            };
            let admitted = async {
                let hash = hash.ok_or_else(missing)?;
                admit(&directory, &hash, needs).await.map(|caller| (caller, hash))
            };
            match admitted.await {
                Ok((caller, hash)) => {
                    request.extensions_mut().insert(caller);
                    ready.call(request.map(|body| Body::new(UntilRevoked { body, directory, hash }))).await
                }
                Err(problem) => Ok(Status::from(problem).into_http()),
            }
        })
    }
}

/// A stream can outlive its token.
struct UntilRevoked {
    body: Body,
    directory: Arc<Directory>,
    hash: TokenHash,
}

impl http_body::Body for UntilRevoked {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if frame.is_some() {
            self.directory.holder(&self.hash).map_err(Problem::from)?.ok_or_else(unknown_token)?;
        }
        Poll::Ready(frame)
    }
}
