#![no_main]

use proverd_fuzz::*;
use proverd_protocols::{
    Format, ProofData,
    formats::{calldata, lines},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let (proof, public) = data.split_at(data.len() / 2);
    for format in [Format::Gnark, Format::Arkworks] {
        let forms = [
            lines::from_line(format, &text),
            lines::from_files(format, proof.into(), public.into()),
            calldata::from_text(&text).map(ProofData::Evm),
        ];
        for data in forms.iter().flatten() {
            unless_refused(VERIFIER.verify(&HOST, data));
        }
    }
});
