//! A `verification_key.json` is refused, or gives the same verdict after an export.

#![no_main]

use proverd_fuzz::*;
use proverd_protocols::open_verifier;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some(key) = unless_refused(open_verifier(&HOST, &snarkjs_key(data))) {
        let exported = open_verifier(&HOST, &snarkjs_key(&key.export())).unwrap();
        assert_eq!(is_valid(&*key, PROOF, PUBLIC), is_valid(&*exported, PROOF, PUBLIC));
    }
});
