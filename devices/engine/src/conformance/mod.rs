//! The suite that holds every device to the reference, bit for bit.

mod secrets;

use ark_ec::{AffineRepr, CurveGroup, short_weierstrass::Projective};
use ark_ff::{AdditiveGroup, FftField, Field, UniformRand};
use proverd_algebra::{Curve, Group, PairingCurve, Point, with_curve};
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::{
    Cancel, Device, Direction, Domain, Element, EngineError, InG1, InG2, PointElement, ProgramBuilder, Ran,
    Scalars, Vector, reference,
};

/// Runs each case that the device supports, with vectors of up to 2^`max_log_len` elements.
/// Returns the number of cases run, or the names of those that failed.
pub fn check(device: &dyn Device, max_log_len: u32) -> Result<usize, Vec<String>> {
    check_curves(device, &Curve::ALL, max_log_len)
}

/// For a slow device, of which one for each curve can run side by side.
pub fn check_curves(device: &dyn Device, curves: &[Curve], max_log_len: u32) -> Result<usize, Vec<String>> {
    let mut suite =
        Suite { device, max_log_len, rng: StdRng::seed_from_u64(7), ran: 0, failures: Vec::new() };
    for &curve in curves {
        with_curve!(curve, E => {
            suite.transforms::<E>();
            suite.vectors::<E>();
            suite.points::<E, InG1>();
            suite.points::<E, InG2>();
            suite.pairings::<E>();
            suite.secret_products::<E, InG1>();
            suite.secret_products::<E, InG2>();
        });
        if curve == Curve::Bls12_381 {
            suite.jubjub_products();
            suite.secret_pairings();
            suite.maps();
        }
    }
    if suite.failures.is_empty() { Ok(suite.ran) } else { Err(suite.failures) }
}

/// Distinct points of the subgroup, made by additions because multiplications take too long.
pub fn random_points<G: Group>(len: usize, rng: &mut impl Rng) -> Vec<Point<G>> {
    let strides: Vec<Point<G>> = (0..16).map(|_| UniformRand::rand(rng)).collect();
    let mut walker = Projective::<G>::rand(rng);
    let walk = (0..len).map(|_| {
        walker += strides[rng.gen_range(0..strides.len())];
        walker
    });
    Projective::normalize_batch(&walk.collect::<Vec<_>>())
}

pub fn random_scalars<F: UniformRand>(len: usize, rng: &mut impl Rng) -> Vec<F> {
    (0..len).map(|_| F::rand(rng)).collect()
}

/// Ways of filling a vector of scalars, each of which leads a fast MSM down another path.
fn scalar_patterns<F: Field>(len: usize, rng: &mut StdRng) -> Vec<(&'static str, Vec<F>)> {
    let (same, half) = (F::rand(rng), F::from(2u64).inverse().unwrap_or_default());
    let mut fill = |value: &dyn Fn(&mut StdRng) -> F| (0..len).map(|_| value(rng)).collect::<Vec<_>>();
    let power = |rng: &mut StdRng| F::from(2u64).pow([rng.gen_range(0..253)]);
    vec![
        ("random", fill(&|rng| F::rand(rng))),
        ("zero", fill(&|_| F::ZERO)),
        ("one", fill(&|_| F::ONE)),
        ("r - 1", fill(&|_| -F::ONE)),
        ("all equal", fill(&|_| same)),
        ("around r/2", fill(&|rng| half - F::from(rng.gen_range(0..2u64)))),
        ("bits", fill(&|rng| if rng.gen_ratio(1, 20) { F::rand(rng) } else { F::from(rng.r#gen::<bool>()) })),
        ("signed words", fill(&|rng| F::from(rng.r#gen::<i32>()))),
        ("powers of two, and one less", fill(&|rng| power(rng) - F::from(rng.r#gen::<bool>()))),
    ]
}

fn base_patterns<G: Group>(len: usize, rng: &mut StdRng) -> Vec<(&'static str, Vec<Point<G>>)> {
    let (p, q, infinity) = (Point::<G>::rand(rng), Point::<G>::rand(rng), Point::<G>::zero());
    let few = [p, -p, q, -q, (p + p).into_affine(), (p + q).into_affine(), infinity];
    vec![
        ("distinct", random_points(len, rng)),
        ("repeated", vec![p; len]),
        ("P and -P", (0..len).map(|i| few[i % 2]).collect()),
        ("related", (0..len).map(|_| few[rng.gen_range(0..few.len())]).collect()),
        ("infinity", vec![infinity; len]),
    ]
}

struct Suite<'a> {
    device: &'a dyn Device,
    max_log_len: u32,
    rng: StdRng,
    ran: usize,
    failures: Vec<String>,
}

impl Suite<'_> {
    fn case<E: PairingCurve>(&mut self, name: String, builder: ProgramBuilder<E>) {
        let program = builder.finish();
        if !program.operators().all(|operator| self.device.supports(E::CURVE, operator)) {
            return;
        }
        self.ran += 1;
        let cancelled = Cancel::default();
        cancelled.cancel();
        let refused = self.device.submit(program.clone(), &cancelled).wait();
        let problem = match self.device.submit(program.clone(), &Cancel::default()).wait() {
            Err(error) => error.to_string(),
            Ok(outcome) if !reference::matches(&program, &outcome.outputs) => "wrong result".into(),
            Ok(outcome)
                if outcome.report.ran.kinds != Ran::all_on(self.device.info().kind, &program).kinds =>
            {
                "wrong report".into()
            }
            Ok(_) if !matches!(refused, Err(EngineError::Cancelled(_))) => "ran although cancelled".into(),
            Ok(_) => return,
        };
        self.failures.push(format!("{} {name}: {problem}", E::CURVE));
    }

    fn transforms<E: PairingCurve>(&mut self) {
        for log_len in 0..=self.max_log_len {
            // Any odd power of a root is a root too, and a device must use the one that it is given.
            let usual = E::Fr::get_root_of_unity(2 << log_len).expect("the field has the root");
            let root = usual.pow([self.rng.r#gen::<u64>() | 1]);
            let plain = Domain::<E>::plain(log_len, root.square()).expect("the order is right");
            let coset = Domain::<E>::odd_coset(log_len, root).expect("the order is right");
            let mut program = ProgramBuilder::<E>::default();
            let values = program.input::<Scalars>(random_scalars(1 << log_len, &mut self.rng));
            for domain in [&plain, &coset] {
                for direction in [Direction::Forward, Direction::Inverse] {
                    let transformed = program.ntt(values, domain, direction);
                    program.output(transformed);
                }
            }
            // A device may hold coefficients in an order of its own, which must never show.
            let coefficients = program.ntt(values, &plain, Direction::Inverse);
            let squares = program.mul(coefficients, coefficients);
            let results = [
                program.ntt(coefficients, &coset, Direction::Forward),
                program.ntt(coefficients, &coset, Direction::Inverse),
                program.ntt(squares, &plain, Direction::Forward),
                program.sub(coefficients, values),
                program.sub(values, coefficients),
                program.rotate_left(coefficients, 1),
                program.pad(coefficients, 2 << log_len),
                program.scale(coefficients, root),
            ];
            for result in results {
                program.output(result);
            }
            self.case(format!("NTT of 2^{log_len}"), program);
        }
    }

    fn vectors<E: PairingCurve>(&mut self) {
        for len in [0, 1, 7, 8, 9, (1 << self.max_log_len) - 3] {
            let mut program = ProgramBuilder::<E>::default();
            let other = program.input::<Scalars>(random_scalars(len, &mut self.rng));
            for (_, values) in scalar_patterns::<E::Fr>(len, &mut self.rng) {
                let values = program.input::<Scalars>(values);
                let results = [
                    program.add(values, other),
                    program.sub(values, other),
                    program.sub(values, values),
                    program.mul(values, other),
                    program.scale(values, UniformRand::rand(&mut self.rng)),
                    program.scale(values, E::Fr::ZERO),
                    program.pad(values, len + 5),
                    program.slice(values, len / 3..len - len / 4),
                    program.rotate_left(values, len + 3),
                ];
                for result in results.into_iter().chain([values, results[0]]) {
                    program.output(result);
                }
            }
            self.case(format!("vector operations on {len}"), program);
        }
    }

    fn points<E: PairingCurve, K: PointElement<E>>(&mut self) {
        let group = <K as Element<E>>::KIND;
        for len in [0, 1, 2, 9, 150, (1 << self.max_log_len.min(11)) + 1] {
            for (bases_name, bases) in base_patterns::<K::Group>(len, &mut self.rng) {
                let bases = Vector::<E, K>::new(bases);
                for (scalars_name, scalars) in scalar_patterns::<E::Fr>(len, &mut self.rng) {
                    let name = format!("{group:?}, {len} {bases_name} bases, {scalars_name} scalars");
                    let scalars = Vector::<E, Scalars>::new(scalars);
                    let mut program = ProgramBuilder::<E>::default();
                    let (points, k) = (program.resident(&bases), program.resident(&scalars));
                    let sum = program.msm(points, k);
                    program.output(sum);
                    self.case(format!("MSM in {name}"), program);
                    if len < 10 {
                        let mut program = ProgramBuilder::<E>::default();
                        let (points, k) = (program.resident(&bases), program.resident(&scalars));
                        let products = program.scalar_mul(points, k);
                        program.output(products);
                        self.case(format!("scalar multiplication in {name}"), program);
                    }
                }
            }
        }
        // As in a prover: the scalars come from a transform, and the bases with the call.
        let root = E::Fr::get_root_of_unity(1 << self.max_log_len).expect("the field has the root");
        let domain = Domain::<E>::plain(self.max_log_len, root).expect("the order is right");
        let mut program = ProgramBuilder::<E>::default();
        let bases = program.input::<K>(random_points(domain.size(), &mut self.rng));
        let values = program.input::<Scalars>(random_scalars(domain.size(), &mut self.rng));
        let coefficients = program.ntt(values, &domain, Direction::Inverse);
        let sum = program.msm(bases, coefficients);
        program.output(sum);
        self.case(format!("commitment in {group:?}"), program);
    }

    fn pairings<E: PairingCurve>(&mut self) {
        for len in [0, 1, 2, 21, (1 << self.max_log_len.min(7)) + 3] {
            let g1 = base_patterns::<E::G1>(len, &mut self.rng);
            let g2 = base_patterns::<E::G2>(len, &mut self.rng);
            for (i, j) in
                [(0, 0), (2, 1), (3, 3), (4, 0), (0, 4)].into_iter().take(if len > 21 { 1 } else { 5 })
            {
                let mut program = ProgramBuilder::<E>::serial(i == 2);
                let (p, q) = (program.input::<InG1>(g1[i].1.clone()), program.input::<InG2>(g2[j].1.clone()));
                let (fresh, prepared) =
                    (program.pairs(p, q), program.prepared_pairs(p, &Vector::new(g2[3].1.clone())));
                let mut millers =
                    vec![program.miller_loop([fresh]), program.miller_loop([prepared, fresh, prepared])];
                millers.extend([program.product(&millers), program.product(&[]), program.miller_loop([])]);
                for miller in millers {
                    let value = program.final_exponentiation(miller);
                    program.output(value);
                }
                self.case(format!("pairing of {len} {} with {} points", g1[i].0, g2[j].0), program);
            }
        }
    }
}
