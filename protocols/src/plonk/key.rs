//! A proving key, with all that depends on it alone computed once.

use ark_ff::Field;
use proverd_algebra::{G1, PairingCurve};
use proverd_engine::{Buffer, Direction, Domain, InG1, ProgramBuilder, Report, Scalars, Vector};

use super::{CONSTANTS, FIRST_SIGMA, SnarkjsKey, Wiring, polynomial, verify::powers};
use crate::{
    Host, KeyInfo, Result,
    proving::{Awaited, root_of_unity, secret_program},
};

pub(super) type Values<E> = Vector<E, Scalars>;

pub(crate) struct ProvingKey<E: PairingCurve> {
    pub(super) info: KeyInfo,
    pub(super) verifying: SnarkjsKey<E>,
    pub(super) wiring: Wiring<E::Fr>,
    /// The coefficients.
    pub(super) polynomials: [Values<E>; 8],
    /// τⁱ·G.
    pub(super) powers: Vector<E, InG1>,
    pub(super) rows: Grid<E>,
    /// The roots of Xⁿ + 1 and of X²ⁿ + 1, each with Qm, Ql, Qr and Qo there.
    pub(super) cosets: [(Grid<E>, Vec<Values<E>>); 2],
}

/// A set of points, and what the permutation argument needs at each.
pub(super) struct Grid<E: PairingCurve> {
    pub domain: Domain<E>,
    points: Values<E>,
    ones: Values<E>,
    sigmas: Vec<Values<E>>,
    shifts: [E::Fr; 2],
}

/// The values of a polynomial that is less than twice as long as the domain. If it is longer at all,
/// the domain must be an odd coset: there X^size is −1.
pub(super) fn spread<E: PairingCurve>(
    program: &mut ProgramBuilder<E>,
    polynomial: &Values<E>,
    domain: &Domain<E>,
) -> Buffer<Scalars> {
    let (len, size, mut coefficients) = (polynomial.len(), domain.size(), program.shared(polynomial));
    if len > size {
        let (low, high) = (program.slice(coefficients, 0..size), program.slice(coefficients, size..len));
        let high = program.pad(high, size);
        coefficients = program.sub(low, high);
    } else if len < size {
        coefficients = program.pad(coefficients, size);
    }
    program.ntt(coefficients, domain, Direction::Forward)
}

/// On the CPU, since nothing would tell which device had spoilt a key.
pub(super) fn values_on<E: PairingCurve>(
    host: &Host,
    polynomials: &[Values<E>],
    domain: &Domain<E>,
) -> Result<Vec<Values<E>>> {
    let on_cpu = host.on_cpu();
    let values = polynomials.iter().map(|polynomial| {
        let mut program = secret_program();
        let values = spread(&mut program, polynomial, domain);
        Ok(Vector::new(Awaited::start(&on_cpu, program, values).values(&mut Report::default())?))
    });
    values.collect()
}

impl<E: PairingCurve> Grid<E> {
    fn new(
        host: &Host,
        size: usize,
        is_coset: bool,
        sigmas: &[Values<E>],
        shifts: [E::Fr; 2],
    ) -> Result<Self> {
        let root = root_of_unity::<E::Fr>((size as u64) << u32::from(is_coset));
        let (domain, first, step) = match is_coset {
            true => (Domain::odd_coset(size.ilog2(), root), root, root.square()),
            false => (Domain::plain(size.ilog2(), root), E::Fr::ONE, root),
        };
        let domain = domain.expect("5 is not a square in snarkjs's fields, and the size is within the limit");
        let mut points = vec![first; size];
        host.cores.map_chunks(&host.cancel, &mut points, |start, points| {
            let first = first * step.pow([start as u64]);
            points.iter_mut().zip(powers(step)).for_each(|(point, power)| *point = first * power);
        })?;
        let (points, ones) = (Vector::new(points), Vector::new(vec![E::Fr::ONE; size]));
        Ok(Self { sigmas: values_on(host, sigmas, &domain)?, domain, points, ones, shifts })
    }

    /// Π (wire + β·position + γ) over the three columns: for their own positions, and for those under σ.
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
        [own, permuted].map(|columns| {
            let factor = |program: &mut ProgramBuilder<E>, column: usize| {
                let positions = program.scale(columns[column].0, columns[column].1);
                program.add(positions, wires[column])
            };
            (1..3).fold(factor(program, 0), |product, column| {
                let next = factor(program, column);
                program.mul(product, next)
            })
        })
    }
}

impl<E: PairingCurve> ProvingKey<E> {
    pub fn new(
        host: &Host,
        info: KeyInfo,
        verifying: SnarkjsKey<E>,
        wiring: Wiring<E::Fr>,
        polynomials: [Values<E>; 8],
        powers: Vec<G1<E>>,
    ) -> Result<Self> {
        let n = info.domain_size as usize;
        let grid = |size, is_coset| {
            Grid::new(host, size, is_coset, &polynomials[FIRST_SIGMA..], verifying.0.parts.shifts)
        };
        let coset = |size| -> Result<_> {
            let grid = grid(size, true)?;
            let selectors = values_on(host, &polynomials[..CONSTANTS], &grid.domain)?;
            Ok((grid, selectors))
        };
        let (rows, cosets) = (grid(n, false)?, [coset(n)?, coset(2 * n)?]);
        Ok(Self { info, verifying, wiring, polynomials, powers: Vector::new(powers), rows, cosets })
    }

    pub(super) fn size(&self) -> usize {
        self.info.domain_size as usize
    }

    /// z at each row, and its product over all rows, which is 1 if the copies of each wire agree.
    pub(super) fn grand_product(
        &self,
        host: &Host,
        columns: [Vec<E::Fr>; 3],
        beta_and_gamma: [E::Fr; 2],
        report: &mut Report,
    ) -> Result<(Vec<E::Fr>, E::Fr)> {
        let mut program = secret_program();
        let wires = columns.map(|values| program.input(values));
        let products = self.rows.permutation_products(&mut program, wires, beta_and_gamma);
        let [own, permuted] = products.map(|product| program.output(product));
        let mut outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        let scanned = polynomial::running_quotient(host, own.take(&mut outcome), permuted.read(&outcome))?;
        report.merge(outcome.report);
        Ok(scanned)
    }
}
