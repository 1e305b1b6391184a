//! Who is calling, and whether they may. Nothing of a request's body is read before this has passed.

use std::{
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body::Frame;
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Directory, Holder, Role, Tenant, TenantName, TokenHash, as_tenant};
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use super::connections::Connection;
use crate::{
    auth::{bearer_token, is_operator},
    problem::{Problem, Result},
    service::{Author, Caller},
};

/// What a caller must be for a method.
#[derive(Clone, Copy)]
enum Permission {
    /// The holder of a token with at least this role.
    Role(Role),
    /// An admin of the default tenant, since the devices serve all tenants.
    Operator,
}

impl Permission {
    /// Returns what the method at `path` needs, or `None` if anyone may call it.
    /// A method that is not listed needs the most.
    fn needed_for(path: &str) -> Option<Self> {
        let (service, method) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
        let needed = match service.strip_prefix("proverd.v1.").unwrap_or(service) {
            "grpc.health.v1.Health"
            | "grpc.reflection.v1.ServerReflection"
            | "grpc.reflection.v1alpha.ServerReflection" => return None,
            "Verifier" | "Pairings" => Self::Role(Role::Verify),
            "Prover" | "Jobs" => Self::Role(Role::Prove),
            "Circuits" => Self::Role(match method {
                "GetCircuit" | "ListCircuits" | "ExportVerifyingKey" => Role::Verify,
                "CreateUpload" | "WriteUpload" | "GetUpload" | "DeleteUpload" | "DownloadArtifact" => {
                    Role::Prove
                }
                _ => Role::Admin,
            }),
            _ => Self::Operator,
        };
        Some(needed)
    }

    fn check(self, tenant: &TenantName, role: Role) -> Result<()> {
        let lacking = match self {
            Self::Role(needed) if role < needed => format!("the role {}", needed.name()),
            Self::Operator if !is_operator(tenant, role) => {
                format!("the role admin in the tenant {}", Tenant::DEFAULT)
            }
            _ => return Ok(()),
        };
        Err(Problem::new(ErrorReason::PermissionDenied, format!("this call needs a token with {lacking}")))
    }
}

fn missing_token() -> Problem {
    Problem::new(
        ErrorReason::Unauthenticated,
        "this daemon needs a token; set PROVERD_TOKEN, or send `authorization: Bearer TOKEN`",
    )
}

fn unknown_token() -> Problem {
    Problem::new(ErrorReason::Unauthenticated, "the token is not known, has expired, or has been revoked")
}

/// Checks a request's token. Returns its caller, and the request with a body that ends with the token.
async fn admit(
    request: Request<Body>,
    directory: Arc<Directory>,
    permission: Permission,
) -> Result<(Caller, Request<Body>)> {
    let hash = bearer_token(request.headers()).map(TokenHash::of).ok_or_else(missing_token)?;
    let Holder { tenant, role, token_id } = directory.find_holder(&hash).await?.ok_or_else(unknown_token)?;
    permission.check(&tenant, role)?;
    let caller = Caller { tenant, author: token_id.map_or(Author::AdminToken, Author::Token) };
    Ok((caller, request.map(|body| Body::new(UntilRevoked { body, directory, hash }))))
}

/// The layer that refuses a call, or else puts its [`Caller`] in its extensions.
#[derive(Clone)]
pub enum Authentication {
    /// Every caller is the default tenant's admin.
    None,
    /// Every caller needs a token that this directory knows.
    Tokens(Arc<Directory>),
}

impl<S> Layer<S> for Authentication {
    type Service = Authenticated<S>;

    fn layer(&self, inner: S) -> Authenticated<S> {
        Authenticated { inner, authentication: self.clone() }
    }
}

/// A service behind [`Authentication`].
#[derive(Clone)]
pub struct Authenticated<S> {
    inner: S,
    authentication: Authentication,
}

impl<S> Service<Request<Body>> for Authenticated<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send, Error: Send> + Clone + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let Some(permission) = Permission::needed_for(request.uri().path()) else {
            return Box::pin(self.inner.call(request));
        };
        let authentication = self.authentication.clone();
        // The future takes the service that `poll_ready` has made ready, and leaves a clone.
        let clone = self.inner.clone();
        let mut ready = mem::replace(&mut self.inner, clone);
        Box::pin(async move {
            let admitted = match authentication {
                Authentication::None => {
                    Ok((Caller { tenant: Tenant::DEFAULT.into(), author: Author::Anyone }, request))
                }
                Authentication::Tokens(directory) => admit(request, directory, permission).await,
            };
            let (caller, mut request) = match admitted {
                Ok(admitted) => admitted,
                Err(problem) => return Ok(Status::from(problem).into_http()),
            };
            let tenant = caller.tenant.clone();
            if let Some(connection) = request.extensions().get::<Connection>() {
                connection.set_tenant(&tenant);
            }
            request.extensions_mut().insert(caller);
            as_tenant(&tenant, ready.call(request)).await
        })
    }
}

/// A request's body that fails once its token is revoked, since a stream can outlive its token.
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
            let holder = self.directory.holder(&self.hash).map_err(Problem::from)?;
            if holder.is_none() {
                return Poll::Ready(Some(Err(unknown_token().into())));
            }
        }
        Poll::Ready(frame)
    }
}
