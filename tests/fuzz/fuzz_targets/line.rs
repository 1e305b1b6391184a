//! A line of a batch, a pair of files or calldata is read or refused, and never causes a fault.

#![no_main]

use proverd_fuzz::*;
use proverd_protocols::{
    Format, ProofData, System,
    formats::{calldata, lines},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let (proof, public) = data.split_at(data.len() / 2);
    for (format, system) in [(Format::Gnark, System::Plonk), (Format::Arkworks, System::Groth16)] {
        let forms = [
            lines::from_line(format, system, &text),
            lines::from_files(format, proof.into(), public.into()),
            calldata::from_text(&text, system).map(ProofData::Evm),
        ];
        for data in forms.iter().flatten() {
            unless_refused(VERIFIER.verify(&HOST, data));
            unless_refused(PLONK_VERIFIER.verify(&HOST, data));
        }
    }
});
