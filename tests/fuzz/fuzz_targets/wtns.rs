//! A `.wtns` file is refused, or its values are read as they are written.

#![no_main]

use proverd_algebra::Bn254;
use proverd_fuzz::*;
use proverd_protocols::{KeyHeader, formats::wtns};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let header = KeyHeader::read(&snarkjs_key(ZKEY)).unwrap();
    let key = header.circuit().unwrap();
    if let Some(values) = unless_refused(wtns::read::<Bn254>(&HOST, &data.to_vec(), key)) {
        let mut written = Vec::new();
        wtns::write(&mut written, &values).unwrap();
        let plain = &written[written.len() - 32 * values.len()..];
        assert!(data.windows(plain.len()).any(|window| window == plain));
    }
});
