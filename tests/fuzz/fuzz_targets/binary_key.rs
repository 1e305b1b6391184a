#![no_main]

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{Format, KeySources, formats::gnark, open_verifier};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for (format, curve) in
        [Format::Gnark, Format::Arkworks].into_iter().flat_map(|f| Curve::ALL.map(|c| (f, Some(c))))
    {
        let system = (format == Format::Gnark).then(|| gnark::system_of_key(data));
        let sources = KeySources { format, curve, system, ..snarkjs_key(data) };
        if let Some(key) = unless_refused(open_verifier(&HOST, &sources)) {
            assert!(data.starts_with(&key.export()));
        }
    }
});
