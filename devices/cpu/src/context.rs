//! What every kernel of one program is given.

use proverd_algebra::lanes::Isa;
use proverd_engine::{Cancel, Cores};

/// Where a kernel runs, and when it must stop.
pub(crate) struct Context {
    pub cores: Cores,
    pub cancel: Cancel,
    pub isa: Isa,
}
