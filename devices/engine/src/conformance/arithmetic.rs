//! The cases of the operators that run in variable time: NTTs, vectors, MSMs and pairings.

use ark_ff::{AdditiveGroup, FftField, Field, UniformRand};
use proverd_algebra::PairingCurve;
use rand::Rng;

use super::{
    inputs::{base_patterns, scalar_patterns},
    suite::Suite,
};
use crate::{
    builder::ProgramBuilder,
    data::{Element, InG1, InG2, PointElement, Scalars, Vector},
    domain::Domain,
    program::Direction,
    random::{random_points, random_scalars},
};

/// The patterns of G1 and of G2 that are paired, as indices into [`base_patterns`].
const PAIRED_PATTERNS: [(usize, usize); 5] = [(0, 0), (2, 1), (3, 3), (4, 0), (0, 4)];

impl Suite<'_> {
    pub(super) fn transforms<E: PairingCurve>(&mut self) {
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

    pub(super) fn vectors<E: PairingCurve>(&mut self) {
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

    pub(super) fn points<E: PairingCurve, K: PointElement<E>>(&mut self) {
        let group = <K as Element<E>>::KIND;
        for len in [0, 1, 2, 9, 150, (1 << self.max_log_len.min(11)) + 1] {
            for (bases_name, bases) in base_patterns::<K::Group>(len, &mut self.rng) {
                let bases = Vector::<E, K>::new(bases);
                for (scalars_name, scalars) in scalar_patterns::<E::Fr>(len, &mut self.rng) {
                    let name = format!("{group:?}, {len} {bases_name} bases, {scalars_name} scalars");
                    let scalars = Vector::<E, Scalars>::new(scalars);
                    let mut program = ProgramBuilder::<E>::default();
                    let points = program.resident(&bases);
                    let factors = program.resident(&scalars);
                    let sum = program.msm(points, factors);
                    program.output(sum);
                    self.case(format!("MSM in {name}"), program);
                    if len < 10 {
                        let mut program = ProgramBuilder::<E>::default();
                        let points = program.resident(&bases);
                        let factors = program.resident(&scalars);
                        let products = program.scalar_mul(points, factors);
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

    pub(super) fn pairings<E: PairingCurve>(&mut self) {
        for len in [0, 1, 2, 21, (1 << self.max_log_len.min(7)) + 3] {
            let g1 = base_patterns::<E::G1>(len, &mut self.rng);
            let g2 = base_patterns::<E::G2>(len, &mut self.rng);
            let patterns = if len > 21 { &PAIRED_PATTERNS[..1] } else { &PAIRED_PATTERNS[..] };
            for &(i, j) in patterns {
                let mut program = ProgramBuilder::<E>::serial(i == 2);
                let p = program.input::<InG1>(g1[i].1.clone());
                let q = program.input::<InG2>(g2[j].1.clone());
                let fresh = program.pairs(p, q);
                let prepared = program.prepared_pairs(p, &Vector::new(g2[3].1.clone()));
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
