//! A key of gnark's, arkworks', bellman's or SP1's is refused, or is exported as it was read.

#![no_main]

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{Format, KeySources, formats::gnark, open_verifier};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let system = Some(gnark::system_of_key(data).into());
    for (format, kind) in
        [(Format::Gnark, system), (Format::Arkworks, None), (Format::Bellman, None), (Format::Sp1, None)]
    {
        for curve in Curve::ALL {
            let sources = KeySources { format, curve: Some(curve), kind, ..snarkjs_key(data) };
            if let Some(key) = unless_refused(open_verifier(&HOST, &sources)) {
                assert!(data.starts_with(&key.export()));
            }
        }
    }
});
