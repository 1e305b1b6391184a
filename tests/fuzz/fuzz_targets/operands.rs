//! The operands of a pairing product or an MSM are refused, or give the same result alone and in a batch.

#![no_main]

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{
    bls, claim,
    operators::{Computation, Operation, PointEncoding, WhichGroup},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = data.to_vec();
    for group in [WhichGroup::G1, WhichGroup::G2] {
        if let Some(point) = unless_refused(bls::aggregate(&HOST, group, &[data])) {
            assert_eq!(point, data);
        }
    }
    for (curve, encoding) in
        Curve::ALL.into_iter().flat_map(|c| [(c, PointEncoding::Eip), (c, PointEncoding::Zcash)])
    {
        let sums = [WhichGroup::G1, WhichGroup::G2].map(|group| Operation::Msm(encoding, group));
        for operation in sums.into_iter().chain([Operation::Pairing(encoding)]) {
            if let Ok(computation) = Computation::new(curve, operation, input.len() as u64)
                && let Some(computed) = unless_refused(computation.run(&HOST, &input))
                && computation.suits_a_batch()
            {
                let claims = [(); 2].map(|()| computation.claim(&HOST, &input).unwrap());
                assert_eq!(claim::check(&HOST, &claims).unwrap().valid, [computed.is_one; 2]);
            }
        }
    }
});
