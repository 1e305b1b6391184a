#![no_main]

use proverd_algebra::{Curve, with_curve};
use proverd_protocols::formats::{arkworks, gnark};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for curve in Curve::ALL {
        with_curve!(curve, E => {
            let _ = ([0, 2].map(|commitments| gnark::read_proof::<E>(data, commitments)), gnark::read_public::<E>(data), arkworks::read_public::<E>(data));
            if let Ok(proof) = arkworks::read_proof::<E>(data) {
                assert_eq!(arkworks::read_proof::<E>(&arkworks::write_proof(&proof, &[]).proof), Ok(proof));
            }
        });
    }
});
