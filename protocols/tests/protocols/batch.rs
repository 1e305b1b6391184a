//! Batches that mix keys, curves and kinds of claim. Each claim's truth is known from how it was made.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::common::*;
use ark_bn254::{Fq, Fr, G1Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, PrimeField};
use proverd_engine::{Cancel, Engine, Op, Pending, Program};
use proverd_protocols::{
    bls::{Ciphersuite, Signed},
    formats::calldata,
    operators::WhichGroup,
    *,
};
use rand::{Rng, SeedableRng, rngs::StdRng};

/// Makes a true claim, or a false one.
type Maker = Box<dyn Fn(bool) -> Claim>;

fn from_proofs(host: &Host, key: KeySources, proofs: [ProofData; 2]) -> Maker {
    let verifier = open_verifier(host, &key).unwrap();
    Box::new(move |is_true| verifier.claim(&proofs[usize::from(is_true)]).unwrap())
}

fn makers(host: &Host) -> Vec<Maker> {
    let mut makers = Vec::new();
    for curve in ["bn254", "bls12-381"] {
        let good = fixture_proof(curve);
        let mut public: Vec<String> = serde_json::from_str(&good.public).unwrap();
        public[0] = "12345".into();
        let bad = ProofJson { public: serde_json::to_string(&public).unwrap(), ..good.clone() };
        makers.push(from_proofs(
            host,
            snarkjs_key(&fixture(curve, "verification_key.json")),
            [bad, good].map(ProofData::Snarkjs),
        ));
    }
    for set in gnark_sets() {
        let mut wrong = set.public.clone();
        wrong[43] ^= 1;
        let proofs = [wrong, set.public]
            .map(|public| ProofData::Gnark(BinaryProof { proof: set.proofs[0].clone(), public }));
        makers.push(from_proofs(host, binary_key(Format::Gnark, set.curve, &set.keys[0], None), proofs));
    }
    let short = blst::min_pk::SecretKey::key_gen(&[1; 32], &[]).unwrap();
    let long = blst::min_sig::SecretKey::key_gen(&[2; 32], &[]).unwrap();
    for (group, key, signature) in [
        (
            WhichGroup::G1,
            short.sk_to_pk().compress().to_vec(),
            short.sign(b"yes", b"tag", &[]).compress().to_vec(),
        ),
        (
            WhichGroup::G2,
            long.sk_to_pk().compress().to_vec(),
            long.sign(b"yes", b"tag", &[]).compress().to_vec(),
        ),
    ] {
        makers.push(Box::new(move |is_true| {
            let signed = Signed {
                public_keys: &[&key[..]],
                messages: &[if is_true { b"yes" } else { b"no!" }],
                signature: &signature,
            };
            Ciphersuite::new(group, b"tag").unwrap().claim(&signed).unwrap()
        }));
    }
    makers
}

/// An engine that counts final exponentiations.
struct Counting {
    inner: Arc<dyn Engine>,
    exponentiations: AtomicUsize,
}

impl Engine for Counting {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let count =
            program.steps().iter().filter(|step| matches!(step.op, Op::FinalExponentiation(_))).count();
        self.exponentiations.fetch_add(count, Ordering::Relaxed);
        self.inner.submit(program, cancel)
    }
}

/// Returns the verdicts, and how many final exponentiations they took.
fn check(host: &Host, claims: &[Claim]) -> (Vec<bool>, usize) {
    let engine = Arc::new(Counting { inner: host.engine.clone(), exponentiations: AtomicUsize::new(0) });
    let verdicts = claim::check(&Host { engine: engine.clone(), ..host.clone() }, claims).unwrap();
    (verdicts.valid, engine.exponentiations.load(Ordering::Relaxed))
}

#[test]
fn each_claim_gets_its_own_verdict() {
    let host = host();
    let mut rng = StdRng::seed_from_u64(1);
    let makers = makers(&host);
    for round in 0..40 {
        let len = rng.gen_range(0..150);
        let false_share = [0.0, 0.01, 0.03, 0.3, 1.0][round % 5];
        let kinds = [1, 2, 13][round % 3];
        let chosen: Vec<_> = (0..kinds).map(|_| &makers[rng.gen_range(0..makers.len())]).collect();
        let truth: Vec<bool> = (0..len).map(|_| !rng.gen_bool(false_share)).collect();
        let claims = truth.iter().map(|&is_true| {
            let claim = chosen[rng.gen_range(0..chosen.len())](is_true);
            if rng.gen_ratio(1, 30) { claim.alone() } else { claim }
        });
        assert_eq!(check(&host, &claims.collect::<Vec<_>>()).0, truth, "round {round}");
    }
}

#[test]
fn true_claims_share_one_final_exponentiation_for_each_curve_and_a_culprit_takes_few() {
    let host = host();
    let makers = makers(&host);
    let mixed: Vec<_> = (0..130).map(|i| makers[i % makers.len()](true)).collect();
    assert_eq!(check(&host, &mixed), (vec![true; 130], 3));
    for culprit in [0, 77, 127] {
        let truth: Vec<_> = (0..128).map(|i| i != culprit).collect();
        let claims: Vec<_> = truth.iter().map(|&is_true| makers[0](is_true)).collect();
        let (verdicts, exponentiations) = check(&host, &claims);
        assert_eq!(verdicts, truth);
        assert!(exponentiations <= 9, "{exponentiations}");
    }
}

#[test]
fn errors_that_cancel_without_weights_are_both_found() {
    let host = host();
    let verifier = open_verifier(&host, &snarkjs_key(&fixture("bn254", "verification_key.json"))).unwrap();
    let with_c_moved = |by: i64| {
        let mut words = calldata::from_json(&fixture_proof("bn254")).unwrap();
        let [x, y] = [192, 224].map(|start| Fq::from_be_bytes_mod_order(&words.proof[start..start + 32]));
        let moved = (G1Affine::new(x, y) + G1Affine::generator() * Fr::from(by)).into_affine();
        words
            .proof
            .splice(192.., [moved.x, moved.y].iter().flat_map(|part| part.into_bigint().to_bytes_be()));
        verifier.claim(&ProofData::Evm(words)).unwrap()
    };
    assert_eq!(check(&host, &[9, -9].map(with_c_moved)).0, [false; 2]);
    assert_eq!(
        check(&host, &[0, 4, 0, 5, -9, 0].map(with_c_moved)).0,
        [true, false, true, false, false, true]
    );
}
