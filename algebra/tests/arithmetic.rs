//! Every backend that this CPU has, and the blst boundary, against plain arkworks.

use std::marker::PhantomData;

use ark_ec::{AffineRepr, CurveGroup, PrimeGroup, pairing::Pairing, short_weierstrass::Projective};
use ark_ff::{AdditiveGroup, BigInteger, BitIteratorBE, Field, PrimeField, UniformRand, Zero};
use num_bigint::BigUint;
use proverd_algebra::{lanes::*, pairing::*, *};
use rand::{Rng, SeedableRng, rngs::StdRng};

/// Random values, and those whose Montgomery limbs are empty, full or next to the modulus.
fn edge_case<F: PrimeLimbs>(rng: &mut StdRng) -> F {
    let unit = F::montgomery_unit();
    let power = unit * F::from(2u64).pow([rng.gen_range(0..u64::from(F::MODULUS_BIT_SIZE))]);
    let choices = [F::ZERO, F::ONE, unit, power, power - unit, F::rand(rng), F::rand(rng)];
    let value = choices[rng.gen_range(0..choices.len())];
    if rng.r#gen() { value } else { -value }
}

// These two are not inlined, or the tests would take minutes to compile.
#[inline(never)]
fn gathered<L: Lanes>(values: &[L::Field; MAX_WIDTH]) -> L {
    L::enter(
        #[inline(always)]
        || L::gather(|lane| &values[lane]),
    )
}

#[inline(never)]
fn scattered<L: Lanes>(lanes: &L) -> Vec<L::Field> {
    let mut values = vec![L::Field::ZERO; L::WIDTH];
    L::enter(
        #[inline(always)]
        || lanes.scatter(|lane, value| values[lane] = value),
    );
    values
}

/// Each basic operation of a field's lanes, against arkworks.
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
        let mut draw = || F::try_from_parts::<()>(|_| Ok(edge_case(&mut rng))).unwrap();
        let [a, b]: [[F; MAX_WIDTH]; 2] = std::array::from_fn(|_| std::array::from_fn(|_| draw()));
        let x: L = gathered(&a);
        let y: L = gathered(&b);
        let mask = rng.r#gen::<Mask>() & L::ALL;
        let nonzero = L::select(x.is_zero(), L::splat(&F::ONE), x);
        let loose = x.loose_sub(&y).raw_mul(&y).minus_vartime([]);
        let selected = L::select(mask, x, y);
        let got = [x + y, x - y, x * y, -x, x.square(), loose, selected, invert_lanes_vartime(nonzero)];
        for (operation, lanes) in got.into_iter().enumerate() {
            for (lane, value) in scattered(&lanes).into_iter().enumerate() {
                let a = a[lane];
                let b = b[lane];
                let picked = if mask >> lane & 1 == 1 { a } else { b };
                let expected = [a + b, a - b, a * b, -a, a * a, (a - b) * b, picked];
                let expected = expected.get(operation).copied().or_else(|| a.inverse()).unwrap_or(F::ONE);
                assert_eq!(value, expected, "operation {operation} of {a} and {b}");
            }
        }
        for lane in 0..L::WIDTH {
            let is_picked = mask >> lane & 1 == 1;
            assert_eq!(x.is_zero() >> lane & 1 == 1, a[lane].is_zero());
            assert_eq!(x.equals(&selected) >> lane & 1 == 1, is_picked || a[lane] == b[lane]);
            assert!(x.may_be_zero() || !a[lane].is_zero());
            assert!(x.may_equal(&y) || a[lane] != b[lane]);
        }
    }
    assert_eq!(F::ZERO.invert_vartime(), F::ZERO);
}

/// A batch of affine additions, with loose and raw values as in an MSM. The formulas hold off the curve too.
struct Chords<F>(PhantomData<F>);

impl<F: BaseField> Kernel for Chords<F> {
    type Output = ();

    fn run<B: Backend>(self) {
        B::enter(
            #[inline(always)]
            || check_chords::<F, B>(),
        );
    }
}

#[inline(always)]
fn check_chords<F: BaseField, B: Backend>() {
    let mut rng = StdRng::seed_from_u64(2);
    let mut draw = || F::try_from_parts::<()>(|_| Ok(edge_case(&mut rng))).unwrap();
    let lift = |rows: &[[F; MAX_WIDTH]; 4]| rows.each_ref().map(gathered::<F::On<B>>);
    for len in 1..60 {
        let mut batch: Vec<[[F; MAX_WIDTH]; 4]> =
            (0..len).map(|_| std::array::from_fn(|_| std::array::from_fn(|_| draw()))).collect();
        batch.retain(|[x1, _, x2, _]| x1.iter().zip(x2).all(|(a, b)| a != b));

        let mut product = Lanes::splat(&Field::ONE);
        let mut slopes = Vec::new();
        for [x1, y1, x2, y2] in batch.iter().map(lift) {
            let mut slope = F::Fraction::<B>::blank();
            slope.begin(y2.loose_sub(&y1), x2.loose_sub(&x1), &mut product);
            slopes.push(slope);
        }
        let mut inverse = invert_product_vartime(&product);
        for (rows, slope) in batch.iter().zip(&mut slopes).rev() {
            slope.finish(&mut inverse);
            let [x1, y1, x2, y2] = lift(rows);
            let x3 = slope.quotient().raw_square().minus_vartime([&x1, &x2]);
            let y3 = x1.loose_sub(&x3).raw_mul(slope.quotient()).minus_vartime([&y1]);
            // A real slope is far below the bound of a loose value, and this difference is not.
            let rise = y2.loose_sub(&y1);
            let square = rise.raw_square().minus_vartime([&x1, &x2]);
            let cross = rise.raw_mul(&x2.loose_sub(&x1)).minus_vartime([&y1, &y2]);
            for (operation, lanes) in [x3, y3, square, cross].into_iter().enumerate() {
                for (lane, value) in scattered(&lanes).into_iter().enumerate() {
                    let [x1, y1, x2, y2] = rows.map(|row| row[lane]);
                    let slope = (y2 - y1) / (x2 - x1);
                    let x3 = slope.square() - x1 - x2;
                    let y3 = slope * (x1 - x3) - y1;
                    let expected = [x3, y3, (y2 - y1).square() - x1 - x2, (y2 - y1) * (x2 - x1) - y1 - y2];
                    assert_eq!(value, expected[operation], "operation {operation}");
                }
            }
        }
    }
}

/// Lazy values, kept growing for longer than any tile of an NTT does.
struct Butterflies<F>(PhantomData<F>);

impl<F: PrimeLimbs> Kernel for Butterflies<F> {
    type Output = ();

    fn run<B: Backend>(self) {
        B::enter(
            #[inline(always)]
            || check_butterflies::<F, B>(),
        );
    }
}

#[inline(always)]
fn check_butterflies<F: PrimeLimbs, B: Backend>() {
    let mut rng = StdRng::seed_from_u64(6);
    let width = F::On::<B>::WIDTH;
    for round in 0..300 {
        let mut expected: [F; MAX_WIDTH] = std::array::from_fn(|_| edge_case(&mut rng));
        let mut lazy = gathered::<F::On<B>>(&expected);
        for _ in 0..28 {
            // Taking away zero makes a value grow fastest.
            let factor = if round % 3 == 0 { F::ZERO } else { edge_case(&mut rng) };
            let product = <F::On<B> as Lanes>::Twiddle::new(&factor).times(&lazy);
            let (sum, difference) = lazy.lazy_sum_and_difference(&product);
            assert_eq!(
                scattered(&sum.reduced_vartime()),
                expected.map(|value| value * (F::ONE + factor))[..width]
            );
            lazy = difference;
            expected = expected.map(|value| value * (F::ONE - factor));
            assert_eq!(scattered(&lazy.reduced_vartime()), expected[..width]);
        }
    }
}

#[test]
fn lanes_match_arkworks() {
    for isa in Isa::available() {
        for curve in Curve::ALL {
            with_curve!(curve, E => {
                isa.run(MatchesArkworks::<<E as PairingCurve>::Fr>(PhantomData));
                isa.run(MatchesArkworks::<<E as PairingCurve>::Fq>(PhantomData));
                isa.run(MatchesArkworks::<<E as PairingCurve>::Fq2>(PhantomData));
                isa.run(Butterflies::<<E as PairingCurve>::Fr>(PhantomData));
                isa.run(Chords::<<E as PairingCurve>::Fq>(PhantomData));
                isa.run(Chords::<<E as PairingCurve>::Fq2>(PhantomData));
            });
        }
    }
}

/// Calls a generic function for G1 and G2 of every curve.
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
            let a: G::ScalarField = edge_case(&mut rng);
            let b: G::ScalarField = edge_case(&mut rng);
            let expected = (p * a + q * (a * b)).into_affine();
            assert_eq!(mul_secret::<G>(&[(p, &[a]), (q, &[a, b])]), expected);
            assert_eq!(to_affine_vartime(&(p * a + q * (a * b))), expected);
            for isa in Isa::available() {
                assert_eq!(msm_small_vartime::<G>(isa, &[p, q], &[a, a * b]), expected);
                assert_eq!(msm_small_vartime::<G>(isa, &[p, q, p], &[a, a, b]), p * (a + b) + q * a);
                assert_eq!(mul_each_vartime::<G>(isa, &[p, q], &[a, b]), [p * a, q * b]);
            }
            assert_eq!(mul_secret::<G>(&[(p, &[]), (-p, &[])]), Point::<G>::zero());
        }
    }
    for_each_group!(check);
}

#[test]
fn secret_elements_match_arkworks() {
    fn check<G: Group>() {
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..50 {
            let a: G::ScalarField = edge_case(&mut rng);
            let b: G::ScalarField = edge_case(&mut rng);
            let x = Secret(a);
            let y = Secret(b);
            let results = [x + y, x - y, x * y, -x, x.invert()].map(|each| each.0);
            assert_eq!(results, [a + b, a - b, a * b, -a, a.inverse().unwrap_or_default()]);
            assert_eq!(x.integer(), a.into_bigint());
            assert_eq!(x.is_zero(), a.is_zero());
            assert_eq!(Secret::from_be(&a.into_bigint().to_bytes_be()).map(|each| each.0), Some(a));
        }
        for value in [0, 1, -1, i64::MIN, i64::MAX] {
            assert_eq!(Secret::<G::ScalarField>::from_signed(value).0, value.into());
        }
        assert!(Secret::<G::ScalarField>::from_le(&G::ScalarField::MODULUS.to_bytes_le()).is_none());
    }
    for_each_group!(check);
}

#[test]
fn subgroup_checks_agree_with_multiplying_by_the_order() {
    fn times_order<G: Group>(point: Point<G>) -> Projective<G> {
        let bits = G::ScalarField::MODULUS.to_bits_be();
        point.into_group().mul_bits_be(bits.into_iter())
    }
    /// The parts of a point of the cofactor's group whose orders are powers of small primes.
    fn of_small_order<G: Group>(torsion: Projective<G>) -> Vec<Projective<G>> {
        let cofactor = BigUint::from_bytes_le(
            &G::COFACTOR.iter().flat_map(|limb| limb.to_le_bytes()).collect::<Vec<_>>(),
        );
        let primes = [2u32, 3, 7, 11, 13, 23, 499, 2713, 10069, 10177, 11953];
        let parts = primes.into_iter().filter(|prime| (&cofactor % prime).is_zero()).flat_map(|prime| {
            let mut rest = cofactor.clone();
            while (&rest % prime).is_zero() {
                rest /= prime;
            }
            let part = torsion.mul_bits_be(BitIteratorBE::new(rest.to_u64_digits()));
            let lower =
                |point: &Projective<G>| Some(point.mul_bits_be(BitIteratorBE::new([u64::from(prime)])));
            [Some(part), std::iter::successors(Some(part), lower).take_while(|point| !point.is_zero()).last()]
        });
        parts.flatten().collect()
    }
    fn check<G: Group>() {
        let mut rng = StdRng::seed_from_u64(3);
        assert!(G::in_subgroup(&Point::<G>::zero()));
        assert_eq!(curve_point::<G>(Zero::zero(), Zero::zero()), Err(PointError::OffCurve));
        for _ in 0..24 {
            let inside = Point::<G>::rand(&mut rng);
            assert_eq!(subgroup_point::<G>(inside.x, inside.y), Ok(inside));
            assert_eq!(decompressed_point::<G>(inside.x, inside.y > -inside.y), Ok(inside));
            assert_eq!(curve_point::<G>(inside.x, inside.y.double()), Err(PointError::OffCurve));
            if let Some(any) = Point::<G>::get_point_from_x_unchecked(UniformRand::rand(&mut rng), true) {
                let torsion = times_order(any);
                let small = of_small_order(torsion);
                for isa in Isa::available() {
                    for point in [any.into(), torsion + inside]
                        .into_iter()
                        .chain(small.iter().flat_map(|&t| [t, t + inside]))
                    {
                        assert_eq!(
                            G::in_subgroup_on(isa, &point.into_affine()),
                            times_order(point.into_affine()).is_zero()
                        );
                    }
                }
            }
        }
    }
    for_each_group!(check);
}

#[test]
fn pairings_equal_those_of_arkworks() {
    fn check<E: PairingCurve>(isa: Isa, count: usize, rng: &mut StdRng) {
        let mut pairs: Vec<_> = (0..count).map(|_| (G1::<E>::rand(rng), G2::<E>::rand(rng))).collect();
        if count > 2 {
            pairs[0].0 = AffineRepr::zero();
            pairs[2].1 = AffineRepr::zero();
        }
        let expected =
            E::Ark::multi_pairing(pairs.iter().map(|pair| pair.0), pairs.iter().map(|pair| pair.1)).0;
        let tables: Vec<_> = pairs.iter().map(|(_, q)| Prepared::<E>::new(isa, q)).collect();
        let prepared: Vec<_> = pairs.iter().map(|pair| pair.0).zip(&tables).collect();
        for split in [0, count / 2, count] {
            let miller = miller_loop::<E>(isa, &pairs[split..], &prepared[..split]);
            assert_eq!(
                final_exponentiation::<E>(isa, &miller),
                expected,
                "{isa} {} {split}/{count}",
                E::CURVE
            );
        }
        assert!(final_exponentiation::<E>(isa, &E::Fq12::ZERO).is_zero());
    }
    let mut rng = StdRng::seed_from_u64(4);
    for (isa, curve) in Isa::available().into_iter().flat_map(|isa| Curve::ALL.map(|curve| (isa, curve))) {
        for count in [0, 1, 3, 6, 7, 26, 61] {
            with_curve!(curve, E => check::<E>(isa, count, &mut rng));
        }
    }
}

/// A sum of products has the least headroom, and random values never come near its bound.
#[test]
fn sums_of_products_match_arkworks() {
    struct Dots<F>(PhantomData<F>);
    impl<F: QuadraticField + BaseField> Kernel for Dots<F> {
        type Output = ();

        fn run<B: Backend>(self) {
            let mut rng = StdRng::seed_from_u64(5);
            let largest = -F::BasePrimeField::montgomery_unit();
            for round in 0..3000 {
                let [a, b] = [(); 2]
                    .map(|()| [(); 4].map(|()| if round == 0 { largest } else { edge_case(&mut rng) }));
                let lift = |values: [_; 4]| {
                    values.map(|value| <F::Pairs<B> as QuadraticLanes>::Prime::splat(&value))
                };
                assert_eq!(PrimeLanes::dot(&lift(a), &lift(b)).first(), (0..4).map(|i| a[i] * b[i]).sum());
            }
        }
    }
    for (isa, curve) in Isa::available().into_iter().flat_map(|isa| Curve::ALL.map(|curve| (isa, curve))) {
        with_curve!(curve, E => isa.run(Dots::<<E as PairingCurve>::Fq2>(PhantomData)));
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
