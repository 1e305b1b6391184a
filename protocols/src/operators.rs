//! The engine's operators on callers' own bytes: products of pairings, MSM and NTT.

use ark_ff::{Field, One, PrimeField, Zero};
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, PrimeLimbs, with_curve};
use proverd_engine::{Direction, Domain, InG1, InG2, PointElement, ProgramBuilder, Ran, Scalars, Trust};

pub use crate::points::{PointEncoding, WhichGroup};
use crate::{
    Claim, Host, Refusal, Result, Source,
    claim::{Equation, MAX_BATCHED_PAIRS},
    error::{refusal, refuse},
    formats::sections::Section,
    limits::{MAX_LOG_DOMAIN, MAX_MSM_TERMS, MAX_PAIRS},
    points::{Layout, SCALAR_BYTES, big_endian, scalar_out_of_range},
};

/// What each core takes in any operation, in an estimate of memory.
const BYTES_PER_CORE: u64 = 2 << 20;
/// An estimate of memory counts no more cores.
const MAX_COUNTED_CORES: usize = 64;

/// What is to be computed from a run of records.
#[derive(Clone, Debug)]
pub enum Operation {
    /// A product of pairings. Each record is a point of G1 and one of G2.
    Pairing(PointEncoding),
    /// A multi-scalar multiplication. Each record is a point and a big-endian scalar.
    Msm(PointEncoding, WhichGroup),
    /// A number-theoretic transform. Each record is a big-endian scalar.
    Ntt {
        /// The root of unity, in big-endian.
        root: Vec<u8>,
        /// Whether the points are the odd powers of the root, whose order is then twice their number.
        on_odd_coset: bool,
        /// Whether to evaluate or to interpolate.
        direction: Direction,
    },
}

/// An operation that suits the size of its input, which is a run of records.
#[derive(Clone, Debug)]
pub struct Computation {
    curve: Curve,
    operation: Operation,
    layout: Layout,
    records: usize,
}

/// The result of a computation.
pub struct Computed {
    /// A value in GT, a point, or scalars.
    pub bytes: Vec<u8>,
    /// Whether the result is a product of pairings that is 1.
    pub is_one: bool,
    /// Which device ran which operator.
    pub ran: Ran,
}

impl Operation {
    /// What its records are called, which is also their field in a request.
    pub fn input(&self) -> &'static str {
        match self {
            Self::Pairing(_) => "pairs",
            Self::Msm(..) => "terms",
            Self::Ntt { .. } => "values",
        }
    }
}

impl Computation {
    /// Checks the operation against the size of its input, which need not have arrived yet.
    pub fn new(curve: Curve, operation: Operation, input_bytes: u64) -> Result<Self, Refusal> {
        let layout = match operation {
            Operation::Pairing(encoding) | Operation::Msm(encoding, _) => encoding.layout(curve)?,
            Operation::Ntt { .. } => Layout::Eip,
        };
        let g1 = with_curve!(curve, E => layout.point_bytes::<<E as PairingCurve>::G1>());
        let g2 = 2 * g1;
        let (record, limit) = match operation {
            Operation::Pairing(_) => (g1 + g2, MAX_PAIRS),
            Operation::Msm(_, WhichGroup::G1) => (g1 + SCALAR_BYTES, MAX_MSM_TERMS),
            Operation::Msm(_, WhichGroup::G2) => (g2 + SCALAR_BYTES, MAX_MSM_TERMS),
            Operation::Ntt { .. } => (SCALAR_BYTES, 1 << MAX_LOG_DOMAIN),
        };
        let input = operation.input();
        let records = input_bytes / record as u64;
        if !input_bytes.is_multiple_of(record as u64) {
            refuse!(
                Truncated,
                input,
                "the {input} are truncated, or for another curve: their length of {input_bytes} bytes is not a multiple of {record}"
            );
        }
        if records > limit {
            refuse!(LimitExceeded, input, "there are {records} {input}; the limit is {limit}");
        }
        if records == 0 && curve != Curve::Bn254 {
            refuse!(Malformed, input, "the input is empty; on {curve} there must be some {input}");
        }
        let computation = Self { curve, operation, layout, records: records as usize };
        with_curve!(curve, E => computation.domain::<E>().map(drop))?;
        Ok(computation)
    }

    /// An upper estimate of the memory that [`Self::run`] takes, its result included.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        let records = self.records as u64;
        let g1 = 2 * self.curve.coordinate_bytes() as u64;
        let for_each_core = match self.operation {
            Operation::Msm(..) => records.min(1 << 22) * 12 + records.min(1 << 16) * 200,
            _ => 0,
        };
        let for_each_record = match self.operation {
            Operation::Pairing(_) => 6 * g1,
            Operation::Msm(..) => 2 * (2 * g1 + 32),
            Operation::Ntt { .. } => 4 * 32 + 40,
        };
        let cores = cores.min(MAX_COUNTED_CORES) as u64;
        records * for_each_record + cores * (for_each_core + BYTES_PER_CORE)
    }

    /// Whether it is a product of so few pairings that checking it gains from a batch.
    pub fn suits_a_batch(&self) -> bool {
        matches!(self.operation, Operation::Pairing(_)) && self.records <= MAX_BATCHED_PAIRS
    }

    /// Reads the pairs, and returns the claim that their product is 1.
    pub fn claim(&self, host: &Host, input: &dyn Source) -> Result<Claim> {
        with_curve!(self.curve, E => {
            let pairs = self.pairs::<E>(host, input)?;
            Ok(Claim::new::<E>(vec![Equation { pairs, ..Equation::default() }]))
        })
    }

    /// Reads the records, and computes the result on the engine.
    pub fn run(&self, host: &Host, input: &dyn Source) -> Result<Computed> {
        with_curve!(self.curve, E => match self.operation {
            Operation::Pairing(_) => self.pairing::<E>(host, input),
            Operation::Msm(_, WhichGroup::G1) => {
                let terms = self.terms(host, input)?;
                msm::<E, InG1>(host, terms, |sum| self.layout.write(sum))
            }
            Operation::Msm(_, WhichGroup::G2) => {
                let terms = self.terms(host, input)?;
                msm::<E, InG2>(host, terms, |sum| self.layout.write(sum))
            }
            Operation::Ntt { direction, .. } => self.ntt::<E>(host, input, direction),
        })
    }

    /// Decodes all records on all cores, into a vector that starts full of `blank`.
    fn decode<T: Clone + Send>(
        &self,
        host: &Host,
        input: &dyn Source,
        blank: T,
        decode: impl Fn(usize, &[u8]) -> Result<T, Refusal> + Sync,
    ) -> Result<Vec<T>> {
        let mut values = vec![blank; self.records];
        let section = Section::at(input, self.operation.input(), 0, input.size());
        section.decode_into(host, &mut values, |index, bytes| Ok(decode(index, bytes)?))?;
        Ok(values)
    }

    fn pairs<E: PairingCurve>(&self, host: &Host, input: &dyn Source) -> Result<Vec<(G1<E>, G2<E>)>> {
        self.decode(host, input, Default::default(), |index, bytes| {
            let (g1, g2) = bytes.split_at(bytes.len() / 3);
            let g1 = self.layout.read(g1, "pairs", format_args!("the G1 point of pair {index}"))?;
            let g2 = self.layout.read(g2, "pairs", format_args!("the G2 point of pair {index}"))?;
            Ok((g1, g2))
        })
    }

    fn pairing<E: PairingCurve>(&self, host: &Host, input: &dyn Source) -> Result<Computed> {
        let (g1, g2) = self.pairs::<E>(host, input)?.into_iter().unzip();
        let mut program = new_program::<E>(host);
        let g1 = program.input::<InG1>(g1);
        let g2 = program.input::<InG2>(g2);
        let miller = program.miller_loop([program.pairs(g1, g2)]);
        let value = program.final_exponentiation(miller);
        let value = program.output(value);
        let outcome = host.run(program)?;

        let value = value.read(&outcome)[0];
        let bytes = value.to_base_prime_field_elements().flat_map(|part| big_endian(&part)).collect();
        host.cancel.check()?;
        Ok(Computed { bytes, is_one: value.is_one(), ran: outcome.report.ran })
    }

    fn terms<G: Group>(&self, host: &Host, input: &dyn Source) -> Result<Vec<(Point<G>, G::ScalarField)>> {
        self.decode(host, input, Default::default(), |index, bytes| {
            let (point, scalar) = bytes.split_at(bytes.len() - SCALAR_BYTES);
            let point = self.layout.read(point, "terms", format_args!("the point of term {index}"))?;
            let scalar = match PrimeLimbs::from_be(scalar) {
                Some(scalar) => scalar,
                // The EIPs take any 256-bit scalar.
                None if self.layout == Layout::Eip => PrimeField::from_be_bytes_mod_order(scalar),
                None => return Err(scalar_out_of_range("terms", format_args!("the scalar of term {index}"))),
            };
            Ok((point, scalar))
        })
    }

    /// Returns the domain of an NTT, and `None` for another operation.
    fn domain<E: PairingCurve>(&self) -> Result<Option<Domain<E>>, Refusal> {
        let Operation::Ntt { root, on_odd_coset, .. } = &self.operation else { return Ok(None) };
        if !self.records.is_power_of_two() {
            refuse!(Malformed, "values", "there are {} values; an NTT takes a power of two", self.records);
        }
        if root.len() != SCALAR_BYTES {
            refuse!(
                Malformed,
                "root_of_unity",
                "the root of unity has {} bytes; it should have 32",
                root.len()
            );
        }
        let root =
            E::Fr::from_be(root).ok_or_else(|| scalar_out_of_range("root_of_unity", "the root of unity"))?;
        let log_len = self.records.ilog2();
        let domain =
            if *on_odd_coset { Domain::odd_coset(log_len, root) } else { Domain::plain(log_len, root) };
        let order = if *on_odd_coset { 2 * self.records } else { self.records };
        domain.map(Some).ok_or_else(|| {
            refusal!(OutOfRange, "root_of_unity", "the root of unity should have order {order}")
        })
    }

    fn ntt<E: PairingCurve>(
        &self,
        host: &Host,
        input: &dyn Source,
        direction: Direction,
    ) -> Result<Computed> {
        let values = self.decode(host, input, E::Fr::zero(), |index, bytes| {
            E::Fr::from_be(bytes).ok_or_else(|| scalar_out_of_range("values", format_args!("value {index}")))
        })?;
        let domain = self.domain::<E>()?.expect("an NTT has a domain");
        let mut program = new_program::<E>(host);
        let values = program.input::<Scalars>(values);
        let values = program.ntt(values, &domain, direction);
        let values = program.output(values);
        let outcome = host.run(program)?;

        let values = values.read(&outcome);
        let mut words = vec![[0; SCALAR_BYTES]; values.len()];
        host.cores.map_chunks(&host.cancel, &mut words, |start, words| {
            for (word, value) in words.iter_mut().zip(&values[start..]) {
                word.copy_from_slice(&big_endian(value));
            }
        })?;
        host.cancel.check()?;
        Ok(Computed { bytes: words.into_flattened(), is_one: false, ran: outcome.report.ran })
    }
}

/// Starts a program whose result nothing checks afterwards.
fn new_program<E: PairingCurve>(host: &Host) -> ProgramBuilder<E> {
    ProgramBuilder::serial(host.has_one_core()).needing(Trust::TRUSTED)
}

fn msm<E: PairingCurve, K: PointElement<E>>(
    host: &Host,
    terms: Vec<(K::Value, E::Fr)>,
    write: impl Fn(&K::Value) -> Vec<u8>,
) -> Result<Computed> {
    let (bases, scalars) = terms.into_iter().unzip();
    let mut program = new_program::<E>(host);
    let bases = program.input::<K>(bases);
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(bases, scalars);
    let sum = program.output(sum);
    let outcome = host.run(program)?;

    let bytes = write(&sum.read(&outcome)[0]);
    host.cancel.check()?;
    Ok(Computed { bytes, is_one: false, ran: outcome.report.ran })
}
