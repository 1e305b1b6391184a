//! The responses of JSON calls: as the layers pass them on, and as the client gets them.

use std::pin::Pin;

use futures::StreamExt;
use http::{
    HeaderMap, HeaderValue, Method, Response, StatusCode,
    header::{
        ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
        X_CONTENT_TYPE_OPTIONS,
    },
};
use http_body_util::{BodyStream, Full, StreamBody};
use proverd_proto::RETRY_DELAY;
use serde_json::Value;
use tonic::{Code, Status, body::Body};

use crate::{convert::json, problem::Problem};

fn with_json(status: StatusCode, value: &Value) -> Response<Body> {
    let text = format!("{value}\n");
    let headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (CONTENT_LENGTH, text.len().into()),
        (CACHE_CONTROL, HeaderValue::from_static("no-store")),
        (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    let mut response = Response::new(Body::new(Full::from(text)));
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

/// Returns a handler's answer, with the gRPC status by which the layers count it.
pub fn into_layers(answer: &Value) -> Response<Body> {
    let mut response = with_json(StatusCode::OK, answer);
    response.headers_mut().insert(Status::GRPC_STATUS, (Code::Ok as u32).into());
    response
}

/// Returns what the client gets of a response that has come back through the layers.
pub async fn out_of_layers(response: Response<Body>) -> Response<Body> {
    let (mut head, body) = response.into_parts();
    if let Some(problem) = problem_in(&head.headers) {
        return failure(&problem);
    }
    // A large answer that finds no memory is replaced by a status in the trailers.
    let mut frames = BodyStream::new(body).peekable();
    if let Some(Ok(first)) = Pin::new(&mut frames).peek().await
        && let Some(problem) = first.trailers_ref().and_then(problem_in)
    {
        return failure(&problem);
    }
    head.headers.remove(Status::GRPC_STATUS);
    Response::from_parts(head, Body::new(StreamBody::new(frames)))
}

fn problem_in(headers: &HeaderMap) -> Option<Problem> {
    let status = Status::from_header_map(headers)?;
    (status.code() != Code::Ok).then(|| status.into())
}

/// Returns the response of a call that has failed.
pub fn failure(problem: &Problem) -> Response<Body> {
    let mut response = with_json(http_status(problem.code), &json::object(json::problem(problem)));
    if problem.is_retryable() {
        response.headers_mut().insert(RETRY_AFTER, RETRY_DELAY.as_secs().into());
    }
    if problem.code == Code::Unauthenticated {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Returns the response to a request whose path takes only the method `allowed`.
pub fn wrong_method(allowed: Method) -> Response<Body> {
    let mut response = failure(&Problem::bad_request("method", format!("this path takes only {allowed}")));
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response.headers_mut().insert(ALLOW, allowed.as_str().parse().expect("a method is a valid header"));
    response
}

/// The status that `google.rpc.Code` gives for each code.
fn http_status(code: Code) -> StatusCode {
    const CLIENT_CLOSED_REQUEST: u16 = 499;

    match code {
        Code::Ok => StatusCode::OK,
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Cancelled => StatusCode::from_u16(CLIENT_CLOSED_REQUEST).expect("it has three digits"),
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
    }
}
