//! Keys and proofs that ark-groth16 makes, and proofs that it must accept.

use std::sync::{Arc, LazyLock};

use crate::common::*;
use ark_ec::pairing::Pairing;
use ark_ff::{Field, PrimeField};
use ark_groth16::{
    Groth16, Proof, ProvingKey, prepare_verifying_key,
    r1cs_to_qap::{LibsnarkReduction, R1CSToQAP},
};
use ark_poly::EvaluationDomain;
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, SynthesisError, Variable,
};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize, Compress};
use proptest::{prelude::*, sample::Index};
use proverd_algebra::{Bn254, Curve, PairingCurve, with_curve};
use proverd_engine::{DeviceKind, Operator};
use proverd_processor::{
    Processor,
    simulator::{Simulator, build::default_folder},
};
use proverd_protocols::{
    formats::{r1cs, wtns},
    *,
};
use rand::{SeedableRng, rngs::StdRng};

static HOST: LazyLock<Host> = LazyLock::new(host);

/// Wire 1 is public, and is the last of a chain x ← x·(x + 3) that starts at wire 2.
#[derive(Clone)]
struct Chain<F> {
    values: Vec<F>,
    constraints: Vec<Constraint<F>>,
}

impl<F: PrimeField> Chain<F> {
    fn new(len: u32) -> Self {
        let mut values = vec![F::ONE; len as usize + 2];
        let mut constraints = Vec::new();
        let three = F::from(3u64);
        values[2] = F::from(5u64);
        for (from, to) in (2..).zip((3..len + 2).chain([1])) {
            values[to as usize] = values[from as usize] * (values[from as usize] + three);
            constraints.push([vec![(from, F::ONE)], vec![(0, three), (from, F::ONE)], vec![(to, F::ONE)]]);
        }
        Self { values, constraints }
    }

    fn r1cs(&self) -> Vec<u8> {
        let mut file = Vec::new();
        r1cs::write(&mut file, self.values.len() as u32, 1, &self.constraints).unwrap();
        file
    }

    fn witness(&self) -> Arc<dyn Source> {
        let mut file = Vec::new();
        wtns::write(&mut file, &self.values).unwrap();
        Arc::new(file)
    }
}

impl<F: PrimeField> ConstraintSynthesizer<F> for Chain<F> {
    fn generate_constraints(self, system: ConstraintSystemRef<F>) -> Result<(), SynthesisError> {
        let mut variables = vec![Variable::One, system.new_input_variable(|| Ok(self.values[1]))?];
        for value in &self.values[2..] {
            variables.push(system.new_witness_variable(|| Ok(*value))?);
        }
        for constraint in self.constraints {
            let [a, b, c] = constraint.map(|terms| {
                LinearCombination(terms.into_iter().map(|(wire, k)| (k, variables[wire as usize])).collect())
            });
            system.enforce_r1cs_constraint(|| a, || b, || c)?;
        }
        Ok(())
    }
}

/// ark-circom's H points: those of the odd Lagrange polynomials of the doubled domain.
struct OddLagrange;

impl R1CSToQAP for OddLagrange {
    fn instance_map_with_evaluation<F: PrimeField, D: EvaluationDomain<F>>(
        system: ConstraintSystemRef<F>,
        tau: &F,
    ) -> Result<(Vec<F>, Vec<F>, Vec<F>, F, usize, usize), SynthesisError> {
        LibsnarkReduction::instance_map_with_evaluation::<F, D>(system, tau)
    }

    fn witness_map_from_matrices<F: PrimeField, D: EvaluationDomain<F>>(
        _: &[Vec<Vec<(F, usize)>>],
        _: usize,
        _: usize,
        _: &[F],
    ) -> Result<Vec<F>, SynthesisError> {
        Err(SynthesisError::AssignmentMissing)
    }

    fn h_query_scalars<F: PrimeField, D: EvaluationDomain<F>>(
        max_power: usize,
        tau: F,
        _: F,
        over_delta: F,
    ) -> Result<Vec<F>, SynthesisError> {
        let powers: Vec<_> =
            (0..2 * max_power as u64 + 1).map(|power| over_delta * tau.pow([power])).collect();
        Ok(D::new(powers.len()).unwrap().ifft(&powers).into_iter().skip(1).step_by(2).collect())
    }
}

fn setup<E: PairingCurve, Qap: R1CSToQAP>(chain: &Chain<E::Fr>) -> ProvingKey<E::Ark> {
    Groth16::<E::Ark, Qap>::generate_random_parameters_with_reduction(
        chain.clone(),
        &mut StdRng::seed_from_u64(1),
    )
    .unwrap()
}

fn bytes(value: &impl CanonicalSerialize, compress: Compress) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.serialize_with_mode(&mut bytes, compress).unwrap();
    bytes
}

fn prove_with(curve: Curve, key: &[u8], r1cs: Option<&[u8]>, witness: Arc<dyn Source>) -> Result<ProofData> {
    let sources = binary_key(Format::Arkworks, curve, key, r1cs);
    Ok(open_prover(&HOST, &sources)?.prove(&HOST, &sources, witness, ProofEncoding::Arkworks)?.data)
}

fn verify(curve: Curve, [key, proof, public]: [Vec<u8>; 3]) -> Result<bool> {
    let verifier = open_verifier(&HOST, &binary_key(Format::Arkworks, curve, &key, None))?;
    verifier.verify(&HOST, &ProofData::Arkworks(BinaryProof { proof, public }))
}

fn files_of<E: PairingCurve>(compress: Compress) -> [Vec<u8>; 3] {
    let chain = Chain::new(5);
    let mut rng = StdRng::seed_from_u64(2);
    let key = setup::<E, LibsnarkReduction>(&chain);
    let proof = Groth16::<E::Ark>::create_random_proof_with_reduction(chain.clone(), &key, &mut rng).unwrap();
    [bytes(&key.vk, compress), bytes(&proof, compress), bytes(&chain.values[1..2].to_vec(), compress)]
}

#[test]
fn its_proofs_verify_in_any_mix_of_compressed_and_not() {
    for curve in Curve::ALL {
        let [small, large] =
            [Compress::Yes, Compress::No].map(|compress| with_curve!(curve, E => files_of::<E>(compress)));
        for (key, proof) in [(&small, &small), (&small, &large), (&large, &small), (&large, &large)] {
            let mut files = [key[0].clone(), proof[1].clone(), small[2].clone()];
            assert!(verify(curve, files.clone()).unwrap());
            files[2][8] ^= 1;
            assert!(!verify(curve, files).unwrap());
        }
    }
}

#[test]
fn it_accepts_the_proofs_that_are_made_from_its_keys() {
    fn check<E: PairingCurve>(len: u32, compress: Compress) {
        let chain = Chain::new(len);
        for key in [setup::<E, LibsnarkReduction>(&chain), setup::<E, OddLagrange>(&chain)] {
            let file = bytes(&key, compress);
            let data = prove_with(E::CURVE, &file, Some(&chain.r1cs()), chain.witness()).unwrap();
            let proof = Proof::<E::Ark>::deserialize_compressed(data.files()[0]).unwrap();
            let public =
                Vec::<<E::Ark as Pairing>::ScalarField>::deserialize_compressed(data.files()[1]).unwrap();
            assert_eq!(public, chain.values[1..2]);
            assert!(
                Groth16::<E::Ark>::verify_proof(&prepare_verifying_key(&key.vk), &proof, &public).unwrap()
            );
            let exported =
                open_verifier(&HOST, &binary_key(Format::Arkworks, E::CURVE, &file, None)).unwrap().export();
            assert_eq!(exported, bytes(&key.vk, compress));
        }
    }
    for curve in Curve::ALL {
        // With the two public rows, these fall just below, on and just above a power of two.
        for (len, compress) in
            [(1, Compress::Yes), (6, Compress::No), (7, Compress::Yes), (300, Compress::No)]
        {
            with_curve!(curve, E => check::<E>(len, compress));
        }
    }
}

#[test]
fn it_accepts_the_proofs_that_the_rtl_makes() {
    fn check<E: PairingCurve>(host: &Host) {
        let chain = Chain::new(14);
        let key = setup::<E, LibsnarkReduction>(&chain);
        let sources = binary_key(Format::Arkworks, E::CURVE, &bytes(&key, Compress::No), Some(&chain.r1cs()));
        let prover = open_prover(&HOST, &sources).unwrap();
        let proved = prover.prove(host, &sources, chain.witness(), ProofEncoding::Arkworks).unwrap();
        for operator in [Operator::Ntt, Operator::Vector, Operator::MsmG1, Operator::MsmG2] {
            assert_eq!(proved.ran.kinds[&operator], [DeviceKind::Rtl].into());
        }
        let proof = Proof::<E::Ark>::deserialize_compressed(proved.data.files()[0]).unwrap();
        let key = prepare_verifying_key(&key.vk);
        assert!(Groth16::<E::Ark>::verify_proof(&key, &proof, &chain.values[1..2]).unwrap());
    }
    let simulator = Simulator::build(&default_folder().unwrap()).unwrap();
    let host = Host { engine: Arc::new(Processor::new(simulator)), ..host() };
    for curve in Curve::ALL {
        with_curve!(curve, E => check::<E>(&host));
    }
}

#[test]
fn a_wrong_r1cs_or_witness_is_named() {
    let chain = Chain::new(5);
    let key = bytes(&setup::<Bn254, LibsnarkReduction>(&chain), Compress::Yes);
    let refused = |r1cs: Option<Vec<u8>>, witness: &Chain<_>| {
        refusal(prove_with(Curve::Bn254, &key, r1cs.as_deref(), witness.witness()))
    };
    let changed = |change: fn(&mut Chain<ark_bn254::Fr>)| {
        let mut other = chain.clone();
        change(&mut other);
        other
    };
    assert!(refused(None, &chain).message.contains("r1cs"));
    assert_eq!(refused(Some(Chain::<ark_bn254::Fr>::new(4).r1cs()), &chain).reason, Reason::R1csMismatch);
    assert_eq!(
        refused(Some(changed(|other| other.constraints[2][0][0].0 = 3).r1cs()), &chain).reason,
        Reason::R1csMismatch
    );
    assert_eq!(
        refused(Some(changed(|other| other.constraints.swap(0, 1)).r1cs()), &chain).reason,
        Reason::KeyInvalid
    );
    assert!(
        refused(Some(chain.r1cs()), &changed(|other| other.values[5] += ark_bn254::Fr::ONE))
            .message
            .contains("constraint 2 ")
    );
    assert_eq!(
        refusal(prove_with(Curve::Bls12_381, &key, Some(&chain.r1cs()), chain.witness())).reason,
        Reason::CurveMismatch
    );
}

/// A key, a proof and its public signals on each curve, compressed and not.
fn all_files() -> Vec<(Curve, [Vec<u8>; 3])> {
    let mut sets = Vec::new();
    for curve in Curve::ALL {
        for compress in [Compress::Yes, Compress::No] {
            sets.push((curve, with_curve!(curve, E => files_of::<E>(compress))));
        }
    }
    sets
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_cut_file_is_refused_and_a_changed_one_is_never_valid(
        set: Index,
        file in 0..3usize,
        place: Index,
        flip in 0..=255u8,
    ) {
        static SETS: LazyLock<Vec<(Curve, [Vec<u8>; 3])>> = LazyLock::new(all_files);
        let (curve, mut files) = set.get(&SETS).clone();
        let place = place.index(files[file].len());
        let is_cut = flip < 64;
        if is_cut { files[file].truncate(place) } else { files[file][place] ^= flip }
        match verify(curve, files) {
            Err(error) => prop_assert!(matches!(error, Error::Refused(_)), "{error}"),
            // An uncompressed point repeats the sign of its y, and arkworks does not read that either.
            Ok(valid) => prop_assert!(!is_cut && (!valid || flip == 0x80)),
        }
    }
}
