//! The simple fields that many messages have.

use proverd_engine::{Curve, DeviceKind};
use proverd_proto::v1;
use proverd_protocols::operators::{PointEncoding, WhichGroup};
use proverd_remote::names::{curve_named, device_kind_named};
use proverd_runtime::{Error, Result};
use proverd_scheduler::Millis;

/// Reads the value of an enum field, and refuses a number that it does not have.
///
/// prost's own getters would read such a number as "not given".
pub fn known<E: TryFrom<i32>>(field: &'static str, number: i32) -> Result<E> {
    E::try_from(number)
        .map_err(|_| Error::bad_request(field, format!("{number} is not a known value of {field}")))
}

/// Reads a `curve` field, which may be left out.
pub fn given_curve(number: i32) -> Result<Option<Curve>> {
    known("curve", number).map(curve_named)
}

/// Reads a `device_kind` field: the kind of device that the work is pinned to, if any.
pub fn pin(number: i32) -> Result<Option<DeviceKind>> {
    known("device_kind", number).map(device_kind_named)
}

/// Reads a required field that names G1 or G2.
pub fn group(field: &'static str, number: i32) -> Result<WhichGroup> {
    match known(field, number)? {
        v1::Group::Unspecified => Err(Error::missing(field)),
        v1::Group::G1 => Ok(WhichGroup::G1),
        v1::Group::G2 => Ok(WhichGroup::G2),
    }
}

/// Reads the required `encoding` field of a request that has points.
pub fn point_encoding(number: i32) -> Result<PointEncoding> {
    match known("encoding", number)? {
        v1::PointEncoding::Unspecified => Err(Error::missing("encoding")),
        v1::PointEncoding::Eip => Ok(PointEncoding::Eip),
        v1::PointEncoding::Zcash => Ok(PointEncoding::Zcash),
    }
}

/// Spells an enum's constant for people: `PHASE_LOAD_KEY` without the prefix `PHASE_` becomes `load-key`.
pub fn plain_name(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

/// Writes a time that is stored as milliseconds since the Unix epoch.
pub fn timestamp(time: Millis) -> prost_types::Timestamp {
    let seconds = time.div_euclid(1000);
    let millis = time.rem_euclid(1000) as i32;
    prost_types::Timestamp { seconds, nanos: millis * 1_000_000 }
}
