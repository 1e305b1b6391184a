//! An `input.json` is refused, or gives as many values as it counts.

#![no_main]

use proverd_algebra::{Bn254, PairingCurve};
use proverd_protocols::formats::{inputs, text::decode};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(text) = decode(data, "input", 1 << 16) else { return };
    for signal in inputs::read(&text).unwrap_or_default() {
        assert_eq!(signal.values::<<Bn254 as PairingCurve>::Fr>().count(), signal.value_count());
    }
});
