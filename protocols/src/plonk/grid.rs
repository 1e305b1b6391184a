//! The sets of points on which the prover multiplies polynomials.

use ark_ff::Field;
use proverd_algebra::PairingCurve;
use proverd_engine::{Buffer, Direction, Domain, ProgramBuilder, Report, Scalars, Vector};

use crate::{
    Host, Result,
    proving::{Awaited, powers, root_of_unity, secret_program},
};

/// The coefficients of a polynomial, or its values on a domain.
pub(super) type Values<E> = Vector<E, Scalars>;

/// Which points a grid of size m has.
#[derive(Clone, Copy)]
pub(super) enum Points {
    /// The roots of Xᵐ − 1.
    Plain,
    /// The roots of Xᵐ + 1.
    OddCoset,
}

/// A set of points, and what the permutation argument needs at each.
pub(super) struct Grid<E: PairingCurve> {
    pub domain: Domain<E>,
    points: Values<E>,
    ones: Values<E>,
    /// The values of σ₁, σ₂ and σ₃.
    sigmas: Vec<Values<E>>,
    /// k₁ and k₂.
    shifts: [E::Fr; 2],
}

impl<E: PairingCurve> Grid<E> {
    /// Computes the points, and the values there of the polynomials `sigmas`.
    pub fn new(
        host: &Host,
        size: usize,
        which: Points,
        sigmas: &[Values<E>],
        shifts: [E::Fr; 2],
    ) -> Result<Self> {
        let (domain, first, step) = match which {
            Points::Plain => {
                let root = root_of_unity::<E::Fr>(size as u64);
                (Domain::plain(size.ilog2(), root), E::Fr::ONE, root)
            }
            Points::OddCoset => {
                let root = root_of_unity::<E::Fr>(2 * size as u64);
                (Domain::odd_coset(size.ilog2(), root), root, root.square())
            }
        };
        let domain = domain.expect("5 is not a square in snarkjs's fields, and the size is within the limit");
        let mut points = vec![first; size];
        host.cores.map_chunks(&host.cancel, &mut points, |start, points| {
            let first = first * step.pow([start as u64]);
            for (point, power) in points.iter_mut().zip(powers(step)) {
                *point = first * power;
            }
        })?;
        let points = Vector::new(points);
        let ones = Vector::new(vec![E::Fr::ONE; size]);
        let sigmas = values_on(host, sigmas, &domain)?;
        Ok(Self { domain, points, ones, sigmas, shifts })
    }

    /// Adds to a program Π (wire + β·position + γ) over the three columns: for their own positions, and for
    /// those under σ.
    pub fn permutation_products(
        &self,
        program: &mut ProgramBuilder<E>,
        wires: [Buffer<Scalars>; 3],
        [beta, gamma]: [E::Fr; 2],
    ) -> [Buffer<Scalars>; 2] {
        let ones = program.resident(&self.ones);
        let gammas = program.scale(ones, gamma);
        let wires = wires.map(|wire| program.add(wire, gammas));
        let points = program.resident(&self.points);
        let own = [beta, beta * self.shifts[0], beta * self.shifts[1]].map(|factor| (points, factor));
        let permuted = [0, 1, 2].map(|column| (program.resident(&self.sigmas[column]), beta));
        [own, permuted].map(|positions| product_of_columns(program, wires, positions))
    }
}

/// Adds to a program Π (wire + factor·position), given the positions and the factor of each column.
fn product_of_columns<E: PairingCurve>(
    program: &mut ProgramBuilder<E>,
    wires: [Buffer<Scalars>; 3],
    positions: [(Buffer<Scalars>, E::Fr); 3],
) -> Buffer<Scalars> {
    let term = |program: &mut ProgramBuilder<E>, column: usize| {
        let (values, factor) = positions[column];
        let scaled = program.scale(values, factor);
        program.add(scaled, wires[column])
    };
    let mut product = term(program, 0);
    for column in 1..3 {
        let next = term(program, column);
        product = program.mul(product, next);
    }
    product
}

/// Adds to a program the values of a polynomial that is less than twice as long as the domain. If it is
/// longer at all, the domain must be an odd coset: there X^size is −1.
pub(super) fn evaluate_on<E: PairingCurve>(
    program: &mut ProgramBuilder<E>,
    polynomial: &Values<E>,
    domain: &Domain<E>,
) -> Buffer<Scalars> {
    let len = polynomial.len();
    let size = domain.size();
    let mut coefficients = program.shared(polynomial);
    if len > size {
        let low = program.slice(coefficients, 0..size);
        let high = program.slice(coefficients, size..len);
        let high = program.pad(high, size);
        coefficients = program.sub(low, high);
    } else if len < size {
        coefficients = program.pad(coefficients, size);
    }
    program.ntt(coefficients, domain, Direction::Forward)
}

/// The values of each of a key's polynomials on a domain. They are computed on the CPU, since nothing would
/// tell which device had spoilt a key.
pub(super) fn values_on<E: PairingCurve>(
    host: &Host,
    polynomials: &[Values<E>],
    domain: &Domain<E>,
) -> Result<Vec<Values<E>>> {
    let on_cpu = host.on_cpu();
    let mut all = Vec::new();
    for polynomial in polynomials {
        let mut program = secret_program();
        let result = evaluate_on(&mut program, polynomial, domain);
        let values = Awaited::start(&on_cpu, program, result).values(&mut Report::default())?;
        all.push(Vector::new(values));
    }
    Ok(all)
}
