//! Every backend that this CPU has, and the blst boundary, against plain arkworks.

use std::marker::PhantomData;

use ark_ec::{AffineRepr, CurveGroup, PrimeGroup, pairing::Pairing, short_weierstrass::Projective};
use ark_ff::{AdditiveGroup, BigInteger, Field, PrimeField, UniformRand, Zero};
use proverd_algebra::{lanes::*, *};
use rand::{Rng, SeedableRng, rngs::StdRng};

/// Random values, and those whose Montgomery limbs are empty, full or next to the modulus.
fn awkward<F: PrimeLimbs>(rng: &mut StdRng) -> F {
    let unit = F::montgomery_unit();
    let power = unit * F::from(2u64).pow([rng.gen_range(0..u64::from(F::MODULUS_BIT_SIZE))]);
    let choices = [F::ZERO, F::ONE, unit, power, power - unit, F::rand(rng), F::rand(rng)];
    let value = choices[rng.gen_range(0..choices.len())];
    if rng.r#gen() { value } else { -value }
}

struct MatchesArkworks<F>(PhantomData<F>);

impl<F: BaseField> Kernel for MatchesArkworks<F> {
    type Output = ();

    fn run<B: Backend>(self) {
        B::enter(
            #[inline(always)]
            || check_lanes::<F, F::On<B>>(),
        );
    }
}

#[inline(always)]
fn check_lanes<F: BaseField, L: Lanes<Field = F>>() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..3000 {
        let mut draw = || F::try_from_parts::<()>(|_| Ok(awkward(&mut rng))).unwrap();
        let [a, b]: [[F; MAX_WIDTH]; 2] = std::array::from_fn(|_| std::array::from_fn(|_| draw()));
        let (x, y) = (L::gather(|lane| &a[lane]), L::gather(|lane| &b[lane]));
        let mask = rng.r#gen::<Mask>() & L::ALL;
        let nonzero = L::select(x.is_zero(), L::splat(&F::ONE), x);
        let got = [x + y, x - y, x * y, -x, x.square(), L::select(mask, x, y), invert_lanes_vartime(nonzero)];
        for (operation, lanes) in got.into_iter().enumerate() {
            lanes.scatter(|lane, value| {
                let (a, b) = (a[lane], b[lane]);
                let picked = if mask >> lane & 1 == 1 { a } else { b };
                let expected = [a + b, a - b, a * b, -a, a * a, picked];
                let expected = expected.get(operation).copied().or_else(|| a.inverse()).unwrap_or(F::ONE);
                assert_eq!(value, expected, "operation {operation} of {a} and {b}");
                assert_eq!(x.is_zero() >> lane & 1 == 1, a.is_zero());
            });
        }
    }
    assert_eq!(F::ZERO.invert_vartime(), F::ZERO);
}

#[test]
fn lanes_match_arkworks() {
    for isa in Isa::available() {
        isa.run(MatchesArkworks::<ark_bn254::Fr>(PhantomData));
        isa.run(MatchesArkworks::<ark_bls12_381::Fr>(PhantomData));
        isa.run(MatchesArkworks::<ark_bls12_377::Fr>(PhantomData));
        for curve in Curve::ALL {
            with_curve!(curve, E => {
                isa.run(MatchesArkworks::<<E as PairingCurve>::Fq>(PhantomData));
                isa.run(MatchesArkworks::<<E as PairingCurve>::Fq2>(PhantomData));
            });
        }
    }
}

macro_rules! for_each_group {
    ($check:ident) => {
        for curve in Curve::ALL {
            with_curve!(curve, E => {
                $check::<<E as PairingCurve>::G1>();
                $check::<<E as PairingCurve>::G2>();
            });
        }
    };
}

#[test]
fn scalar_multiplications_match_arkworks() {
    fn check<G: Group>() {
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..12 {
            let p = Point::<G>::rand(&mut rng);
            let q = [p, -p, Point::<G>::zero(), Point::<G>::rand(&mut rng)][rng.gen_range(0..4)];
            let (a, b): (G::ScalarField, G::ScalarField) = (awkward(&mut rng), awkward(&mut rng));
            let expected = (p * a + q * (a * b)).into_affine();
            assert_eq!(mul_secret::<G>(&[(p, &[a]), (q, &[a, b])]), expected);
            assert_eq!(msm_small_vartime::<G>(&[p, q], &[a, a * b]), expected);
            assert_eq!(mul_secret::<G>(&[(p, &[]), (-p, &[])]), Point::<G>::zero());
            assert_eq!(invert_secret(&a), a.inverse().unwrap_or_default());
        }
    }
    for_each_group!(check);
}

#[test]
fn subgroup_checks_agree_with_multiplying_by_the_order() {
    fn times_order<G: Group>(point: Point<G>) -> Projective<G> {
        let bits = G::ScalarField::MODULUS.to_bits_be();
        point.into_group().mul_bits_be(bits.into_iter())
    }
    fn check<G: Group>() {
        let mut rng = StdRng::seed_from_u64(3);
        assert!(G::in_subgroup(&Point::<G>::zero()));
        assert_eq!(curve_point::<G>(Zero::zero(), Zero::zero()), Err(PointError::OffCurve));
        for _ in 0..24 {
            let inside = Point::<G>::rand(&mut rng);
            assert_eq!(subgroup_point::<G>(inside.x, inside.y), Ok(inside));
            assert_eq!(curve_point::<G>(inside.x, inside.y.double()), Err(PointError::OffCurve));
            if let Some(any) = Point::<G>::get_point_from_x_unchecked(UniformRand::rand(&mut rng), true) {
                let torsion = times_order(any);
                assert_eq!(G::in_subgroup(&any), torsion.is_zero());
                assert_eq!(G::in_subgroup(&(torsion + inside).into_affine()), torsion.is_zero());
            }
        }
    }
    for_each_group!(check);
}

#[test]
fn blst_pairings_equal_those_of_arkworks() {
    let mut rng = StdRng::seed_from_u64(4);
    for count in [0, 1, 3, 40] {
        let mut g1: Vec<_> = (0..count).map(|_| G1::<Bls12_381>::rand(&mut rng)).collect();
        let mut g2: Vec<_> = (0..count).map(|_| G2::<Bls12_381>::rand(&mut rng)).collect();
        if count > 2 {
            (g1[0], g2[2]) = (AffineRepr::zero(), AffineRepr::zero());
        }
        let expected = ark_bls12_381::Bls12_381::multi_pairing(&g1, &g2).0;
        assert_eq!(Bls12_381::final_exponentiation(&Bls12_381::miller_loop(&g1, &g2)), expected);
    }
}

#[test]
fn bytes_are_read_only_below_the_modulus() {
    type F = ark_bn254::Fr;
    assert_eq!(F::from_le(&(-F::ONE).into_bigint().to_bytes_le()), Some(-F::ONE));
    assert_eq!(F::from_le(&F::MODULUS.to_bytes_le()), None);
    assert_eq!(F::from_le(&[0; 31]), None);
    assert_eq!(F::from_le(&[0; 40]), None);
}
