//! Keys whose secrets are chosen, so that the answer is known without the search under test.

use std::sync::LazyLock;

use crate::common::*;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, UniformRand};
use ark_serialize::CanonicalSerialize;
use proptest::prelude::*;
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, Curve, G1, G2, PairingCurve};
use proverd_protocols::*;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;

static HOST: LazyLock<Host> = LazyLock::new(host);

type Fr = <Bn254 as PairingCurve>::Fr;

fn random<F: UniformRand, const N: usize>(seed: u64) -> [F; N] {
    let mut rng = StdRng::seed_from_u64(seed);
    [(); N].map(|()| F::rand(&mut rng))
}

fn weakness_of(sources: &KeySources) -> Option<Weakness> {
    open_verifier(&HOST, sources).unwrap().weakness()
}

/// A key in arkworks' form, with these secrets and with this multiple of the generator as each IC point.
fn groth16<E: PairingCurve>([alpha, beta, gamma, delta]: [E::Fr; 4], ic: u64) -> Option<Weakness> {
    let in_g1 = |secret: E::Fr| (G1::<E>::generator() * secret).into_affine();
    let in_g2 = |secret: E::Fr| (G2::<E>::generator() * secret).into_affine();
    let key = ark_groth16::VerifyingKey::<E::Ark> {
        alpha_g1: in_g1(alpha),
        beta_g2: in_g2(beta),
        gamma_g2: in_g2(gamma),
        delta_g2: in_g2(delta),
        gamma_abc_g1: vec![in_g1(ic.into()); 2],
    };
    let mut file = Vec::new();
    key.serialize_compressed(&mut file).unwrap();
    weakness_of(&binary_key(Format::Arkworks, E::CURVE, &file, None))
}

fn every_pair<E: PairingCurve>() {
    let [alpha, beta, gamma, delta] = random::<E::Fr, 4>(1);
    for public_gamma in [gamma, E::Fr::ONE, -E::Fr::ONE, 7u64.into()] {
        assert_eq!(groth16::<E>([alpha, beta, public_gamma, delta], 5), None);
    }
    assert_eq!(groth16::<E>([alpha, beta, gamma, delta], 0), Some(Weakness::NoStatement));
    let honest = [alpha, beta, gamma, delta, E::Fr::ONE];
    for (changed, copied) in
        [0, 1, 3].into_iter().flat_map(|changed| (0..5).map(move |copied| (changed, copied)))
    {
        let expected = match (changed, copied) {
            _ if changed == copied => continue,
            (1, 2 | 4) => Weakness::NoPhase1,
            (3, 2 | 4) => Weakness::NoPhase2,
            _ => Weakness::RelatedSecrets,
        };
        for copy in [honest[copied], -honest[copied]] {
            let mut secrets = [alpha, beta, gamma, delta];
            secrets[changed] = copy;
            assert_eq!(groth16::<E>(secrets, 5), Some(expected), "{}: {changed} from {copied}", E::CURVE);
        }
    }
}

#[test]
fn a_secret_that_equals_another_or_one_is_found_on_every_curve() {
    every_pair::<Bn254>();
    every_pair::<Bls12_381>();
    every_pair::<Bls12_377>();
}

#[test]
fn a_secret_from_an_example_or_a_product_of_secrets_is_found() {
    let [alpha, beta, gamma, delta] = random::<Fr, 4>(3);
    let guess = Fr::from(1337);
    let weak = [
        [guess, beta, gamma, delta],
        [alpha, guess, gamma, delta],
        [alpha, beta, gamma, -guess],
        [alpha, beta, gamma, guess * gamma],
        [alpha, beta, guess * delta, delta],
        [alpha, beta, gamma, guess * beta],
        [alpha, beta, gamma, alpha * beta],
        [alpha, beta, alpha * beta, delta],
        [beta.inverse().unwrap(), beta, Fr::ONE, delta],
    ];
    for (index, secrets) in weak.into_iter().enumerate() {
        assert_eq!(groth16::<Bn254>(secrets, 5), Some(Weakness::RelatedSecrets), "key {index}");
    }
    assert_eq!(groth16::<Bn254>([alpha, beta, guess, delta], 5), None);
}

#[test]
fn real_keys_are_weak_only_without_a_contribution() {
    for curve in ["bn254", "bls12-381"] {
        let of_file = |name| weakness_of(&snarkjs_key(&fixture(curve, name)));
        assert_eq!(of_file("uncontributed.zkey"), Some(Weakness::NoPhase2));
        for name in ["circuit.zkey", "verification_key.json", "plonk/circuit.zkey"] {
            assert_eq!(of_file(name), None, "{curve} {name}");
        }
    }
    for set in gnark_sets() {
        assert_eq!(weakness_of(&binary_key(Format::Gnark, set.curve, &set.keys[0], None)), None);
    }
}

fn plonk(tau: Fr) -> Option<Weakness> {
    let (x, y) = (G2::<Bn254>::generator() * tau).into_affine().xy().unwrap();
    let mut key = json(fixture("bn254", "plonk/verification_key.json"));
    key["X_2"] = json!([x, y].map(|value| [value.c0.to_string(), value.c1.to_string()]));
    weakness_of(&snarkjs_key(key.to_string().as_bytes()))
}

#[test]
fn a_tau_from_an_example_or_a_benchmark_is_found() {
    let root = (-Fr::ONE).sqrt().unwrap();
    for tau in
        [1, -1, 42, 256, 257, 513, 1337, 1 << 16, -(1 << 16)].map(Fr::from).into_iter().chain([root, -root])
    {
        assert_eq!(plonk(tau), Some(Weakness::KnownTau), "{tau}");
    }
    assert_eq!(plonk(random::<Fr, 1>(2)[0]), None);
}

#[test]
fn a_tau_in_the_domain_of_the_key_is_found() {
    let key = json(fixture("bn254", "plonk/verification_key.json"));
    let omega: Fr = key["w"].as_str().unwrap().parse().unwrap();
    for power in [1, 2, 31, 32, 33, 511, 512] {
        let tau = omega.pow([power]);
        for tau in [tau, -tau, tau.inverse().unwrap()] {
            assert_eq!(plonk(tau), Some(Weakness::KnownTau), "{power}");
        }
    }
    assert_eq!(plonk(omega * random::<Fr, 1>(4)[0]), None);
}

#[test]
fn commitments_need_secrets_of_their_own() {
    // The key ends with G and −σ·G for each of its two commitments.
    let set = &gnark_sets()[2];
    let key = &set.keys[0];
    let [g, first_sigma] = [4, 3].map(|from_end| &key[key.len() - 64 * from_end..][..64]);
    for sigma in [g, first_sigma] {
        let changed = [&key[..key.len() - 64], sigma].concat();
        let found = weakness_of(&binary_key(Format::Gnark, Curve::Bn254, &changed, None));
        assert_eq!(found, Some(Weakness::KnownSigma));
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_small_sum_of_secrets_is_found(
        seed: u64,
        solved in 0..3usize,
        own in 1..=2i64,
        factors in prop::array::uniform5(-2..=2i64),
    ) {
        let [alpha, beta, gamma, delta] = random::<Fr, 4>(seed);
        let solved = [0, 1, 3][solved];
        let mut secrets = [alpha, beta, gamma, delta];
        let terms = secrets.into_iter().chain([Fr::ONE]).zip(factors).enumerate();
        let other_terms = terms.filter(|(index, _)| *index != solved);
        let others: Fr = other_terms.map(|(_, (secret, factor))| secret * Fr::from(factor)).sum();
        prop_assume!(others != Fr::from(0));
        secrets[solved] = others / Fr::from(own);
        prop_assert!(groth16::<Bn254>(secrets, 5).is_some());
    }

    #[test]
    fn any_small_ratio_of_two_secrets_is_found(
        seed: u64,
        other in 0..3usize,
        above in 1..=128i64,
        below in -128..0i64,
    ) {
        let mut secrets = random::<Fr, 4>(seed);
        secrets[3] = secrets[other] * Fr::from(above) / Fr::from(below);
        prop_assert!(groth16::<Bn254>(secrets, 5).is_some());
    }

    #[test]
    fn any_small_tau_is_found(tau in 1..=1i64 << 16, is_negative: bool) {
        prop_assert_eq!(plonk(Fr::from(if is_negative { -tau } else { tau })), Some(Weakness::KnownTau));
    }
}
