//! Proofs are judged by ark-groth16, and files come from circom and snarkjs.

use std::sync::Arc;

use crate::common::*;
use ark_ec::AffineRepr;
use ark_ff::BigInteger;
use proverd_algebra::{Bls12_381, Bn254, G1, PairingCurve, PrimeLimbs};
use proverd_engine::{Audit, Cancel, Data, Engine, EngineError, Finding, Kind, Pending, Program};
use proverd_protocols::{
    formats::{calldata, zkey::setup_groth16},
    *,
};

const CURVES: [&str; 2] = ["bn254", "bls12-381"];

#[test]
fn proofs_from_snarkjs_keys_verify_and_are_fresh() {
    fn check<E: PairingCurve>() {
        let file = |name| fixture(E::CURVE.name(), name);
        let [first, second] =
            [(); 2].map(|()| prove(&host(), &file("circuit.zkey"), None, &file("witness.wtns")).unwrap());
        assert!(arkworks_accepts::<E>(&json(file("verification_key.json")), &first));
        assert_eq!(json(&first.public), json(file("public.json")));
        for point in ["pi_a", "pi_b", "pi_c"] {
            assert_ne!(json(&first.proof)[point], json(&second.proof)[point]);
        }
    }
    check::<Bn254>();
    check::<Bls12_381>();
}

#[test]
fn keys_from_setup_prove_on_every_backend_at_sizes_around_a_power_of_two() {
    fn check<E: PairingCurve>() {
        // 10 rounds fill 32 rows exactly, and 11 spill over.
        for rounds in [1, 10, 11, 1500] {
            let files = demo::hash_chain::<E>(rounds, 99);
            let mut key = Vec::new();
            setup_groth16(&files.r1cs, &mut key).unwrap();
            let verifier = open_verifier(&host(), &snarkjs_key(&key)).unwrap();
            assert_eq!(verifier.weakness(), None);
            open_prover(&host(), &snarkjs_key(&key)).unwrap().validate(&host(), Some(&files.r1cs)).unwrap();
            for isa in proverd_algebra::lanes::Isa::available() {
                let engine = Arc::new(proverd_cpu::Cpu::new(host().cores, isa));
                let proof = prove(&Host { isa, engine, ..host() }, &key, None, &files.witness).unwrap();
                assert!(
                    arkworks_accepts::<E>(&json(verifier.export()), &proof),
                    "{rounds} rounds with {isa}"
                );
            }
        }
    }
    check::<Bn254>();
    check::<Bls12_381>();
}

#[test]
fn snarkjs_proofs_verify_only_for_their_own_signals() {
    for curve in CURVES {
        for key in ["verification_key.json", "circuit.zkey"] {
            let verifier = open_verifier(&host(), &snarkjs_key(&fixture(curve, key))).unwrap();
            let mut proof = fixture_proof(curve);
            assert!(verifier.verify(&host(), &ProofData::Snarkjs(proof.clone())).unwrap());
            proof.public = proof.public.replace("\"7\"", "\"8\"");
            assert!(!verifier.verify(&host(), &ProofData::Snarkjs(proof.clone())).unwrap());
        }
    }
}

#[test]
fn exports_equal_those_of_snarkjs() {
    for curve in CURVES {
        let exported =
            open_verifier(&host(), &snarkjs_key(&fixture(curve, "circuit.zkey"))).unwrap().export();
        assert_eq!(json(exported), json(fixture(curve, "verification_key.json")), "{curve}");
    }
    let arguments = calldata::to_arguments(&calldata::from_json(&fixture_proof("bn254")).unwrap());
    assert_eq!(arguments.as_bytes(), fixture("bn254", "calldata.txt").trim_ascii());
    assert_eq!(calldata::from_json(&fixture_proof("bls12-381")).err().unwrap().reason, Reason::CurveMismatch);
}

fn chain_with_key(rounds: u32) -> (demo::Files, Vec<u8>) {
    let files = demo::hash_chain::<Bn254>(rounds, 5);
    let mut key = Vec::new();
    setup_groth16(&files.r1cs, &mut key).unwrap();
    (files, key)
}

#[test]
fn a_bad_witness_is_refused_with_the_first_constraint_that_it_breaks() {
    let (files, key) = chain_with_key(10);
    // Wire w, from 3 on, is the result of constraint w − 3.
    for wire in [3, 10, 31] {
        let mut witness = files.witness.clone();
        witness[section(&files.witness, 2).start + 32 * wire] ^= 1;
        let blind = refusal(prove(&host(), &key, None, &witness));
        let named = refusal(prove(&host(), &key, Some(&files.r1cs), &witness));
        assert_eq!((blind.reason, named.reason), (Reason::WitnessUnsatisfied, Reason::WitnessUnsatisfied));
        assert!(named.message.contains(&format!("constraint {} ", wire - 3)), "{named}");
    }
}

#[test]
fn an_r1cs_of_another_circuit_is_refused() {
    let (files, key) = chain_with_key(10);
    let prover = open_prover(&host(), &snarkjs_key(&key)).unwrap();
    let mut other_constant = files.r1cs.clone();
    other_constant[section(&files.r1cs, 2).start + 8] ^= 2;
    for r1cs in [other_constant, demo::hash_chain::<Bn254>(9, 5).r1cs] {
        assert_eq!(refusal(prover.validate(&host(), Some(&r1cs))).reason, Reason::R1csMismatch);
    }
    assert_eq!(
        refusal(prover.validate(&host(), Some(&fixture("bls12-381", "circuit.r1cs")))).reason,
        Reason::CurveMismatch
    );
}

#[test]
fn a_damaged_key_is_blamed_and_not_the_witness() {
    let (files, mut key) = chain_with_key(10);
    let h = section(&key, 9).start;
    key.copy_within(h..h + 64, h + 64);
    assert_eq!(refusal(prove(&host(), &key, Some(&files.r1cs), &files.witness)).reason, Reason::KeyInvalid);

    let mut key = fixture("bls12-381", "circuit.zkey");
    let outside = (1u64..).find_map(|x| G1::<Bls12_381>::get_point_from_x_unchecked(x.into(), true)).unwrap();
    assert!(!outside.is_in_correct_subgroup_assuming_on_curve());
    let a = section(&key, 5).start;
    key[a..a + 96]
        .copy_from_slice(&[outside.x, outside.y].map(|part| part.montgomery_form().to_bytes_le()).concat());
    let refused = refusal(prove(&host(), &key, None, &fixture("bls12-381", "witness.wtns")));
    assert_eq!((refused.reason, refused.input), (Reason::NotInSubgroup, "key"));
}

#[test]
fn a_key_with_a_fixed_point_at_infinity_is_refused() {
    let good = fixture("bn254", "circuit.zkey");
    let mut at = section(&good, 2).start + 84;
    for len in [64, 64, 128, 128, 64, 128] {
        let mut key = good.clone();
        key[at..at + len].fill(0);
        assert_eq!(refusal(open_prover(&host(), &snarkjs_key(&key))).reason, Reason::KeyInvalid);
        at += len;
    }
}

/// Replaces every sum in G1 by a point of its choice.
struct Liar(Arc<dyn Engine>, G1<Bn254>);

/// An audit that always finds its device wrong.
struct FoundOut;

impl Audit for FoundOut {
    fn audit(&self, _: &Cancel) -> std::result::Result<Finding, EngineError> {
        Ok(Finding::Wrong)
    }
}

impl Engine for Liar {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let is_g1 = program.steps().last().unwrap().kind == Kind::G1;
        let lie = self.1;
        let honest = self.0.submit(program, cancel);
        Pending::new(move || {
            let mut outcome = honest.wait()?;
            if is_g1 {
                outcome.outputs = vec![Data::new(vec![lie])];
                outcome.report.audits.push(Arc::new(FoundOut));
            }
            Ok(outcome)
        })
    }
}

#[test]
fn a_lying_device_is_a_fault_and_its_proof_is_never_released() {
    let (files, key) = chain_with_key(10);
    for lie in [G1::<Bn254>::generator(), G1::<Bn254>::new_unchecked(3.into(), 4.into())] {
        let lied_to = Host { engine: Arc::new(Liar(host().cpu, lie)), ..host() };
        for r1cs in [None, Some(&files.r1cs[..])] {
            assert!(matches!(
                prove(&lied_to, &key, r1cs, &files.witness),
                Err(Error::Engine(EngineError::Fault(_)))
            ));
        }
    }
}

#[test]
fn a_cancel_in_any_phase_ends_the_proof() {
    let (files, key) = chain_with_key(100);
    for phase in [Phase::Witness, Phase::Evaluate, Phase::Compute, Phase::Blind, Phase::Check] {
        let mut host = host();
        let cancel = host.cancel.clone();
        host.on_phase = Arc::new(move |begun| {
            if begun == phase {
                cancel.cancel();
            }
        });
        assert!(matches!(
            prove(&host, &key, None, &files.witness),
            Err(Error::Engine(EngineError::Cancelled(_)))
        ));
    }
}
