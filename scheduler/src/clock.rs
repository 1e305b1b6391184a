//! Wall-clock time, in the form in which it is stored.

use std::time::{Duration, SystemTime};

/// A time in milliseconds since 1970, or a span in milliseconds.
pub type Millis = i64;

/// The longest span. It can be added to any real time without overflow.
const MAX_MILLIS: u128 = 1 << 60;

/// The current time.
pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis)
}

/// A span in whole milliseconds.
pub(crate) fn millis(duration: Duration) -> Millis {
    duration.as_millis().min(MAX_MILLIS) as Millis
}
