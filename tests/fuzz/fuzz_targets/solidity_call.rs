//! A call to one of gnark's Solidity verifiers is read or refused, and never causes a fault.

#![no_main]

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{
    Format, System,
    formats::{Dialect, calldata},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for (system, verifier) in [(System::Groth16, &VERIFIER), (System::Plonk, &GNARK_PLONK_VERIFIER)] {
        let key = Dialect { format: Format::Gnark, system, curve: Curve::Bn254, public_signals: 2 };
        if let Ok(words) = calldata::from_text(&hex::encode(data), key) {
            unless_refused(verifier.verify(&HOST, &words));
        }
    }
});
