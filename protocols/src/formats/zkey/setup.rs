//! Making a Groth16 key for an `.r1cs` file, for development only.

use std::io::{self, Write};

use ark_ff::{Field, UniformRand};
use proverd_algebra::{PairingCurve, with_curve};
use rand::{Rng, rngs::OsRng};

use super::{
    groth16::{self, Entry},
    header::require_snarkjs_curve,
};
use crate::{
    Result, Source,
    formats::r1cs::R1cs,
    groth16::{
        MATRIX_A, MATRIX_B,
        setup::{Circuit, generate_key},
    },
};

/// Runs a single-party setup for an `.r1cs` file, and writes the `.zkey`. Whoever runs it could have kept
/// the secrets, and could then forge proofs.
pub fn setup_groth16(r1cs: &dyn Source, out: &mut dyn Write) -> Result<()> {
    let r1cs = R1cs::open(r1cs)?;
    require_snarkjs_curve(r1cs.curve, "r1cs")?;
    with_curve!(r1cs.curve, E => setup_with::<E>(&r1cs, UniformRand::rand(&mut OsRng), &mut OsRng, out))
}

/// Makes and writes a key with the secrets α, β and δ. τ is the first value that is drawn from `rng`.
fn setup_with<E: PairingCurve>(
    r1cs: &R1cs,
    secrets: [E::Fr; 3],
    rng: &mut impl Rng,
    out: &mut dyn Write,
) -> Result<()> {
    let mut constraints = Vec::new();
    let mut entries = Vec::new();
    r1cs.for_each::<E::Fr>(|row, constraint| {
        for (matrix, terms) in [MATRIX_A, MATRIX_B].into_iter().zip(constraint) {
            entries.extend(terms.iter().map(|&(wire, coefficient)| Entry { matrix, row, wire, coefficient }));
        }
        constraints.push(constraint.clone());
        Ok(())
    })?;
    // Each public wire has a row of its own, after the constraints.
    for wire in 0..=r1cs.public_signals {
        entries.push(Entry { matrix: MATRIX_A, row: r1cs.constraints + wire, wire, coefficient: E::Fr::ONE });
    }

    let circuit = Circuit { wires: r1cs.wires, public_signals: r1cs.public_signals, constraints };
    let key = generate_key::<E>(circuit, secrets, rng).map_err(io::Error::other)?;
    Ok(groth16::write::<E>(out, &key, &entries)?)
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    };

    use ark_bn254::Fr;
    use ark_ec::AffineRepr;
    use proverd_algebra::Bn254;
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{
        Host, KeyHeader, KeySources, ProofData, ProofEncoding, demo,
        formats::{evm, wtns},
        groth16::setup::lagrange_at,
        open_prover, open_verifier,
    };

    /// A key file that counts how often it is read.
    struct Counted {
        file: Vec<u8>,
        reads: AtomicUsize,
    }

    impl Source for Counted {
        fn size(&self) -> u64 {
            self.file.size()
        }

        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
            self.reads.fetch_add(1, Ordering::Relaxed);
            self.file.read_at(offset, buffer)
        }
    }

    fn key_with_alpha(r1cs: &R1cs, alpha: Fr) -> Vec<u8> {
        let mut key = Vec::new();
        setup_with::<Bn254>(r1cs, [alpha, 11.into(), 13.into()], &mut rng(), &mut key).unwrap();
        key
    }

    fn rng() -> StdRng {
        StdRng::seed_from_u64(5)
    }

    /// Σ wᵢ·Aᵢ(τ) for this witness, which only the maker of a key could know.
    fn a_at_tau(r1cs: &R1cs, witness: &[Fr]) -> Fr {
        let tau = Fr::rand(&mut rng());
        let lagrange = lagrange_at(r1cs.domain_size() as usize, tau).unwrap();
        let public = witness.iter().take(r1cs.public_signals as usize + 1);
        let mut sum: Fr = public.zip(&lagrange[r1cs.constraints as usize..]).map(|(w, l)| *w * l).sum();
        r1cs.for_each::<Fr>(|row, [a, ..]| {
            for &(wire, coefficient) in a {
                sum += coefficient * witness[wire as usize] * lagrange[row as usize];
            }
            Ok(())
        })
        .unwrap();
        sum
    }

    #[test]
    fn an_unblinded_a_at_infinity_is_blinded_the_classical_way() {
        let host = Host::for_tests();
        let files = demo::hash_chain::<Bn254>(5, 7);
        let r1cs = R1cs::open(&files.r1cs).unwrap();
        let ordinary = KeySources::snarkjs(Arc::new(key_with_alpha(&r1cs, 7.into())), None);
        let header = KeyHeader::read(&ordinary).unwrap();
        let witness = wtns::read::<Bn254>(&host, &files.witness, header.circuit().unwrap()).unwrap();

        let file = key_with_alpha(&r1cs, -a_at_tau(&r1cs, &witness));
        let key = Arc::new(Counted { file, reads: AtomicUsize::new(0) });
        let sources = KeySources::snarkjs(key.clone(), None);
        let prover = open_prover(&host, &sources).unwrap();
        let verifier = open_verifier(&host, &sources).unwrap();

        let [first, second] = [(); 2].map(|()| {
            key.reads.store(0, Ordering::Relaxed);
            let witness = Arc::new(files.witness.clone());
            let data = prover.prove(&host, &sources, witness, ProofEncoding::Evm).unwrap().data;
            // Only an A at infinity sends the prover back to its file, for B in G1.
            assert!(key.reads.load(Ordering::Relaxed) > 0);
            assert!(verifier.verify(&host, &data).unwrap());
            let ProofData::Evm(words) = data else { panic!("another encoding") };
            evm::read_groth16::<Bn254>(&words.proof, 0).unwrap().0
        });
        assert!(!first.a.is_zero() && first.a != second.a && first.b != second.b && first.c != second.c);
    }
}
