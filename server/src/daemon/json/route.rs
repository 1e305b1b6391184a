//! From a request's method, path and headers to the call that it makes.

use std::time::Duration;

use http::{
    HeaderMap, Method, Request,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};
use percent_encoding::percent_decode_str;
use proverd_proto::v1::ErrorReason;
use proverd_runtime::WitnessForm;
use url::form_urlencoded;

use crate::{problem::Problem, service::JsonCall};

/// The longest that a call may wait for a job's end.
const MAX_WAIT: Duration = Duration::from_secs(600);

/// Why a request makes no call.
#[derive(Debug)]
pub enum Unrouted {
    /// Its path takes only this other method.
    WrongMethod(Method),
    /// Anything else.
    Refused(Problem),
}

impl From<Problem> for Unrouted {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

/// Reads the head of a request. The handlers check the names and the ids in it.
pub fn read<B>(request: &Request<B>) -> Result<JsonCall, Unrouted> {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let query = request.uri().query().unwrap_or_default();
    let headers = request.headers();
    let form = witness_form(headers);

    let call = match Vec::from_iter(path.split('/'))[..] {
        ["", "v1", "circuits", last] => match last.rsplit_once(':') {
            Some((circuit, "prove")) => JsonCall::Prove { circuit: circuit.into(), form },
            Some((circuit, "verify")) => JsonCall::Verify { circuit: circuit.into() },
            _ => return Err(unknown_path().into()),
        },
        ["", "v1", "circuits", circuit, "jobs"] => {
            JsonCall::SubmitJob { circuit: circuit.into(), form, request_id: request_id(headers)? }
        }
        ["", "v1", "jobs", id] => JsonCall::GetJob { id: id.into(), wait: wait(query)? },
        _ => return Err(unknown_path().into()),
    };

    let method = if matches!(call, JsonCall::GetJob { .. }) { Method::GET } else { Method::POST };
    if request.method() != method {
        return Err(Unrouted::WrongMethod(method));
    }
    if method == Method::POST && !query.is_empty() {
        return Err(Problem::bad_request("query", "this call takes no parameters after its path").into());
    }
    if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Problem::bad_request("Content-Encoding", "the body must not be compressed").into());
    }
    Ok(call)
}

fn unknown_path() -> Problem {
    Problem::new(
        ErrorReason::NotFound,
        "this port serves gRPC over HTTP/2, and as JSON only POST /v1/circuits/NAME:prove, \
         POST /v1/circuits/NAME:verify, POST /v1/circuits/NAME/jobs and GET /v1/jobs/ID",
    )
}

/// Any other type is read as JSON, since `curl -d` and `fetch` each name one that their user did not choose.
fn witness_form(headers: &HeaderMap) -> WitnessForm {
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    if media_type.eq_ignore_ascii_case("application/octet-stream") {
        WitnessForm::Wtns
    } else {
        WitnessForm::Inputs
    }
}

fn request_id(headers: &HeaderMap) -> Result<String, Problem> {
    let mut keys = headers.get_all("idempotency-key").iter();
    match (keys.next(), keys.next()) {
        (None, _) => Ok(String::new()),
        (Some(key), None) => Ok(String::from_utf8_lossy(key.as_bytes()).into()),
        (Some(_), Some(_)) => Err(Problem::bad_request("request_id", "give only one Idempotency-Key")),
    }
}

fn wait(query: &str) -> Result<Duration, Problem> {
    let mut wait = Duration::ZERO;
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if name != "wait" {
            return Err(Problem::bad_request("query", "the only parameter of this call is wait"));
        }
        let rule =
            || format!("wait is a time of at most {}, such as 30s", humantime::format_duration(MAX_WAIT));
        let allowed = humantime::parse_duration(&value).ok().filter(|&time| time <= MAX_WAIT);
        wait = allowed.ok_or_else(|| Problem::bad_request("wait", rule()))?;
    }
    Ok(wait)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};

    use super::*;

    fn route(method: Method, uri: &str) -> Result<JsonCall, Unrouted> {
        read(&Request::builder().method(method).uri(uri).body(()).unwrap())
    }

    #[test]
    fn a_path_may_be_escaped() {
        let call = route(Method::POST, "/v1/circuits/a%2Eb%3Averify").unwrap();
        assert_eq!(call, JsonCall::Verify { circuit: "a.b".into() });
        let call = route(Method::GET, "/v1/jobs/7?wait=1m+30s").unwrap();
        assert_eq!(call, JsonCall::GetJob { id: "7".into(), wait: Duration::from_secs(90) });
    }

    #[test]
    fn no_path_makes_a_call_that_it_does_not_spell() {
        let pieces =
            ["/", "v1", "/v1/circuits/", "/v1/jobs/", "jobs", ":prove", ":verify", "a", "..", "%2F", "%ff"];
        let mut random = StdRng::seed_from_u64(1);
        let mut calls = 0;
        for _ in 0..20_000 {
            let count = random.gen_range(0..5);
            let path = String::from_iter((0..count).map(|_| *pieces.choose(&mut random).unwrap()));
            let path = format!("/{}", path.trim_start_matches('/'));
            let method = [Method::GET, Method::POST].choose(&mut random).unwrap().clone();
            let spelled = match route(method.clone(), &path) {
                Ok(JsonCall::Prove { circuit, .. }) => format!("POST /v1/circuits/{circuit}:prove"),
                Ok(JsonCall::Verify { circuit }) => format!("POST /v1/circuits/{circuit}:verify"),
                Ok(JsonCall::SubmitJob { circuit, .. }) => format!("POST /v1/circuits/{circuit}/jobs"),
                Ok(JsonCall::GetJob { id, .. }) => format!("GET /v1/jobs/{id}"),
                Err(_) => continue,
            };
            calls += 1;
            assert_eq!(spelled, format!("{method} {}", path.replace("%2F", "/").replace("%ff", "\u{fffd}")));
        }
        assert!(calls > 100);
    }
}
