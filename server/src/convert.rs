//! Between the API's values and the engine's, and the checks on simple request fields.

use proverd_engine::{Curve, DeviceKind, Ran};
use proverd_proto::v1;
use proverd_protocols::{Phase, Warning};
use proverd_scheduler::Millis;

use crate::problem::{Problem, Result};

const MAX_NAME_LEN: usize = 128;

pub fn curve(curve: Curve) -> v1::Curve {
    match curve {
        Curve::Bn254 => v1::Curve::Bn254,
        Curve::Bls12_381 => v1::Curve::Bls12381,
        Curve::Bls12_377 => v1::Curve::Bls12377,
    }
}

pub fn device_kind(kind: DeviceKind) -> v1::DeviceKind {
    match kind {
        DeviceKind::Cpu => v1::DeviceKind::Cpu,
        DeviceKind::Rtl => v1::DeviceKind::Rtl,
        DeviceKind::Fpga => v1::DeviceKind::Fpga,
        DeviceKind::Tensor => v1::DeviceKind::Tensor,
    }
}

/// prost's own getters would read a number that they do not know as "not given".
pub fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number)
        .map_err(|_| Problem::bad_request(field, format!("{number} is not a known value of {field}")))
}

pub fn pin(number: i32) -> Result<Option<DeviceKind>> {
    Ok(match known("device_kind", number)? {
        v1::DeviceKind::Unspecified => None,
        v1::DeviceKind::Cpu => Some(DeviceKind::Cpu),
        v1::DeviceKind::Rtl => Some(DeviceKind::Rtl),
        v1::DeviceKind::Fpga => Some(DeviceKind::Fpga),
        v1::DeviceKind::Tensor => Some(DeviceKind::Tensor),
    })
}

pub fn ran(ran: &Ran) -> Vec<v1::OperatorRun> {
    let runs = ran.0.iter().map(|(operator, kinds)| v1::OperatorRun {
        operator: operator.name().into(),
        device_kinds: kinds.iter().map(|&kind| device_kind(kind).into()).collect(),
    });
    runs.collect()
}

pub fn warning(warning: Warning) -> v1::Warning {
    let reason = match warning {
        Warning::NoContribution => "NO_CONTRIBUTION",
    };
    v1::Warning { reason: reason.into(), message: warning.message().into() }
}

pub fn phase(phase: Phase) -> v1::Phase {
    match phase {
        Phase::LoadKey => v1::Phase::LoadKey,
        Phase::Witness => v1::Phase::Witness,
        Phase::Evaluate => v1::Phase::Evaluate,
        Phase::Compute => v1::Phase::Compute,
        Phase::Blind => v1::Phase::Blind,
        Phase::Check => v1::Phase::Check,
    }
}

/// `PHASE_LOAD_KEY` without `PHASE_` becomes `load-key`.
pub fn plain_name(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

pub fn timestamp(time: Millis) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: time.div_euclid(1000), nanos: time.rem_euclid(1000) as i32 * 1_000_000 }
}

pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() > MAX_NAME_LEN
        || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_allowed)
    {
        let rule = format!(
            "1 to {MAX_NAME_LEN} letters, digits, '-', '_' and '.', and starts with a letter or a digit"
        );
        return Err(Problem::bad_request("name", format!("a circuit's name has {rule}")));
    }
    Ok(())
}

pub fn digest(field: &str, text: &str) -> Result<String> {
    if text.len() != 64 || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Problem::bad_request(field, format!("{field} must be a SHA-256 in 64 hex digits")));
    }
    Ok(text.to_ascii_lowercase())
}

/// One page of a list, whose items are ordered by a text key.
pub struct Page {
    pub size: u32,
    /// The key of the last item of the page before.
    pub after: Option<String>,
}

impl Page {
    pub fn new(size: i32, token: &str) -> Result<Self> {
        let size = match size {
            ..0 => return Err(Problem::bad_request("page_size", "page_size must not be negative")),
            0 => 100,
            _ => size.min(1000) as u32,
        };
        let key = hex::decode(token).ok().filter(|key| key.iter().all(u8::is_ascii_graphic));
        let key = key.and_then(|key| String::from_utf8(key).ok());
        let key =
            key.ok_or_else(|| Problem::bad_request("page_token", "page_token is not one that a list gave"))?;
        Ok(Self { size, after: (!key.is_empty()).then_some(key) })
    }

    /// Cuts `items` to the page's size. Returns the next page's token if any were cut off.
    pub fn cut<T>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> &str) -> String {
        let has_more = items.len() > self.size as usize;
        items.truncate(self.size as usize);
        items.last().filter(|_| has_more).map(|last| hex::encode(key(last))).unwrap_or_default()
    }
}
