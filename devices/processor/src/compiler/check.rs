//! Checking a pairing's microcode against arkworks, under the interpreter.

use ark_ec::pairing::Pairing;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::random::random_points;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{error::CompileError, interpreter::Interpreter, microcode::Microcode};

impl Microcode {
    /// Interprets a product of this many random pairings, compares it with arkworks's, and gives its routines' cycles.
    pub fn check(&self, curve: Curve, pairs: usize) -> Result<u64, CompileError> {
        with_curve!(curve, E => check_product::<E>(self, pairs))
    }
}

fn check_product<E: PairingCurve>(microcode: &Microcode, count: usize) -> Result<u64, CompileError> {
    let rng = &mut ChaCha8Rng::seed_from_u64(microcode.settings.seed);
    let g1 = random_points::<E::G1>(count, rng);
    let g2 = random_points::<E::G2>(count, rng);
    let pairs: Vec<_> = g1.iter().copied().zip(g2.iter().copied()).collect();

    let mut interpreter = Interpreter::new(microcode.settings);
    let interpreted = interpreter.pairing::<E>(microcode, &pairs)?;
    if interpreted != E::Ark::multi_pairing(g1, g2).0 {
        return Err(CompileError::WrongResult);
    }
    Ok(interpreter.cycles)
}
