//! A line of a batch, a pair of files or calldata is read or refused, and never causes a fault.

#![no_main]

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{
    Format, System,
    formats::{Dialect, calldata, lines},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let (proof, public) = data.split_at(data.len() / 2);
    for (format, system) in [
        (Format::Snarkjs, System::Groth16),
        (Format::Gnark, System::Groth16),
        (Format::Gnark, System::Plonk),
        (Format::Arkworks, System::Groth16),
        (Format::Bellman, System::Groth16),
    ] {
        let key = Dialect { format, system, curve: Curve::Bn254, public_signals: 2 };
        let forms = [
            lines::from_line(key, &text),
            lines::from_files(key, proof.into(), public.into()),
            calldata::from_text(&text, key),
        ];
        for data in forms.iter().flatten() {
            unless_refused(VERIFIER.verify(&HOST, data));
            unless_refused(PLONK_VERIFIER.verify(&HOST, data));
        }
    }
});
