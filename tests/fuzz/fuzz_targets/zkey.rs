//! A `.zkey` is refused, or gives a proof that verifies.

#![no_main]

use proverd_fuzz::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    prove(data, WITNESS);
});
