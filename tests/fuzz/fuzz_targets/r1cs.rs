//! An `.r1cs` file passes or is refused, and never causes a fault.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_fuzz::*;
use proverd_protocols::{Prover, open_prover};

static PROVER: LazyLock<Arc<dyn Prover>> = LazyLock::new(|| open_prover(&HOST, &snarkjs_key(ZKEY)).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    unless_refused(PROVER.validate(&HOST, Some(&data.to_vec())));
});
