//! The meaning of every operator, in plain arkworks. It is for tests and checks, and is no device.

use ark_ec::{
    AffineRepr, CurveGroup, VariableBaseMSM,
    hashing::{curve_maps::wb::WBMap, map_to_curve_hasher::MapToCurve},
    pairing::{MillerLoopOutput, Pairing},
    short_weierstrass::Projective,
};
use ark_ff::{AdditiveGroup, FftField, Field, PrimeField, Zero};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use proverd_algebra::{Bls12_381, G1, G2, Group, PairingCurve, jubjub, with_curve};

use crate::{
    data::{Data, Kind},
    program::{Direction, Op, Program, Step},
};

/// Computes the outputs of the program.
pub fn run(program: &Program) -> Vec<Data> {
    let mut buffers = Vec::new();
    for step in &program.steps {
        buffers.push(with_curve!(program.curve, E => run_step::<E>(step, &buffers)));
    }
    program.outputs.iter().map(|&id| buffers[id].clone()).collect()
}

/// Whether a device's outputs are those of the reference.
pub fn matches(program: &Program, outputs: &[Data]) -> bool {
    program.has_same_outputs(&run(program), outputs)
}

fn run_step<E: PairingCurve>(step: &Step, buffers: &[Data]) -> Data {
    let scalars = |id: usize| buffers[id].values::<E::Fr>();
    let zip = |a, b, f: fn(E::Fr, E::Fr) -> E::Fr| {
        Data::new(scalars(a).iter().zip(scalars(b)).map(|(a, b)| f(*a, *b)).collect())
    };
    let indexed = |value: &dyn Fn(usize) -> E::Fr| Data::new((0..step.len).map(value).collect());
    match step.op {
        Op::Input(ref data) => data.clone(),
        Op::Ntt { values, domain, direction } => {
            Data::new(ntt(scalars(values), scalars(domain)[0], scalars(domain)[1], direction))
        }
        Op::Add(a, b) => zip(a, b, |a, b| a + b),
        Op::Sub(a, b) => zip(a, b, |a, b| a - b),
        Op::Mul(a, b) => zip(a, b, |a, b| a * b),
        Op::Scale { values, factor } => indexed(&|i| scalars(values)[i] * scalars(factor)[0]),
        Op::Window { values, start } => {
            indexed(&|i| scalars(values).get(start + i).copied().unwrap_or_default())
        }
        Op::RotateLeft { values, by } => indexed(&|i| scalars(values)[(i + by) % step.len]),
        Op::Msm { bases, scalars: k } if step.kind == Kind::G1 => msm::<E::G1>(&buffers[bases], scalars(k)),
        Op::Msm { bases, scalars: k } => msm::<E::G2>(&buffers[bases], scalars(k)),
        Op::ScalarMul { points, scalars } | Op::SecretMul { points, scalars } => match step.kind {
            Kind::G1 => mul::<G1<E>>(&buffers[points], &buffers[scalars]),
            Kind::G2 => mul::<G2<E>>(&buffers[points], &buffers[scalars]),
            _ => mul::<jubjub::Point>(&buffers[points], &buffers[scalars]),
        },
        Op::SecretPairing { g1, g2 } => {
            let g1 = buffers[g1].values::<G1<E>>();
            let g2 = buffers[g2].values::<G2<E>>();
            Data::new(vec![E::Ark::multi_pairing(g1.iter().copied(), g2.iter().copied()).0])
        }
        Op::MapToG1(ref elements) => {
            let point = |index: usize| map_to_g1(elements.iter().map(|&id| buffers[id].values()[index]));
            Data::new((0..step.len).map(point).collect())
        }
        Op::MillerLoop(ref lists) => {
            let g1 = lists.iter().flat_map(|pairs| buffers[pairs.g1].values::<G1<E>>());
            let g2 = lists.iter().flat_map(|pairs| buffers[pairs.g2].values::<G2<E>>());
            Data::new(vec![E::Ark::multi_miller_loop(g1.copied(), g2.copied()).0])
        }
        Op::Product(ref factors) => {
            let factors = factors.iter().flat_map(|&id| buffers[id].values::<E::Fq12>());
            Data::new(vec![factors.product::<E::Fq12>()])
        }
        Op::FinalExponentiation(values) => {
            let power = |value: &E::Fq12| E::Ark::final_exponentiation(MillerLoopOutput(*value));
            let powers = buffers[values].values().iter().map(power);
            Data::new(powers.map(|power| power.map_or(E::Fq12::zero(), |gt| gt.0)).collect())
        }
    }
}

fn ntt<F: FftField>(values: &[F], root: F, shift: F, direction: Direction) -> Vec<F> {
    let mut domain = Radix2EvaluationDomain::<F>::new(values.len()).expect("the field has the root");
    domain.group_gen = root;
    domain.group_gen_inv = Field::inverse(&root).expect("a root is not zero");
    let domain = domain.get_coset(shift).expect("a shift is not zero");
    match direction {
        Direction::Forward => domain.fft(values),
        Direction::Inverse => domain.ifft(values),
    }
}

/// Sums one word of the scalars at a time, since arkworks' MSM for whole scalars takes over a minute to compile.
fn msm<G: Group>(bases: &Data, scalars: &[G::ScalarField]) -> Data {
    let integers: Vec<_> = scalars.iter().map(|scalar| scalar.into_bigint().0).collect();
    let mut sum = Projective::<G>::zero();
    for index in (0..G::ScalarField::MODULUS.0.len()).rev() {
        let words: Vec<u64> = integers.iter().map(|integer| integer[index]).collect();
        for _ in 0..u64::BITS {
            sum.double_in_place();
        }
        sum += Projective::<G>::msm_u64(bases.values(), &words);
    }
    Data::new(vec![sum.into_affine()])
}

fn mul<P: AffineRepr>(points: &Data, scalars: &Data) -> Data {
    let terms = points.values::<P>().iter().zip(scalars.values::<P::ScalarField>());
    Data::new(terms.map(|(point, scalar)| (*point * scalar).into_affine()).collect())
}

fn map_to_g1(elements: impl Iterator<Item = <Bls12_381 as PairingCurve>::Fq>) -> G1<Bls12_381> {
    let map =
        |element| WBMap::<<Bls12_381 as PairingCurve>::G1>::map_to_curve(element).expect("the map is total");
    elements.map(map).sum::<Projective<_>>().into_affine().clear_cofactor()
}
