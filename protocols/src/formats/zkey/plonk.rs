//! PLONK keys. Scalars are in Montgomery form. Each polynomial is stored as its n coefficients and
//! then as 4n values, and section 13 has the public signals' Lagrange polynomials. Only the
//! coefficients are read: the rest follows from them, and is quicker to compute than to check.

use std::{array::from_fn, fmt::Display};

use ark_ec::AffineRepr;
use ark_ff::AdditiveGroup;
use proverd_algebra::{G1, PairingCurve, PrimeLimbs};
use proverd_engine::Vector;

use super::header::{SCALAR_BYTES, ZKEY, check_header_rest, header_start};
use crate::{
    Host, KeyInfo, Refusal, Result, Source,
    error::refuse,
    formats::{
        montgomery_points::{Check, header_point, read_point},
        named::read_each,
        r1cs,
        sections::{Section, Sections},
    },
    limits::{MAX_LOG_PLONK_DOMAIN, MAX_UNUSED_WIRES},
    plonk::{Addition, EXTRA_COEFFICIENTS, FIRST_SIGMA, KEY_POLYNOMIALS, ProvingKey, SnarkjsKey, Wiring},
    points::scalar_out_of_range,
};

const ADDITIONS_SECTION: u32 = 3;
/// The wires of a. Those of b and c are in the next two sections.
const FIRST_MAP_SECTION: u32 = 4;
/// Qm. Each of the other selectors is in the next section.
const FIRST_SELECTOR_SECTION: u32 = 7;
const SIGMAS_SECTION: u32 = 12;
const LAGRANGE_SECTION: u32 = 13;
const POWERS_SECTION: u32 = 14;

const WIRE_BYTES: usize = 4;
/// The length of an addition: two wires, and then their two factors.
const ADDITION_BYTES: u64 = 2 * (WIRE_BYTES + SCALAR_BYTES) as u64;
/// The fewest rows. snarkjs makes no smaller domain, and the quotient would not fit one.
const MIN_ROWS: u32 = 8;

/// A key whose header has been read, and whose sections all have the lengths that it implies.
pub(crate) struct Zkey<'a> {
    pub info: KeyInfo,
    sections: Sections<'a>,
    additions: Section<'a>,
    /// The wires of a, b and c.
    columns: Vec<Section<'a>>,
    /// The coefficients of each polynomial.
    polynomials: Vec<Section<'a>>,
    powers: Section<'a>,
}

impl<'a> Zkey<'a> {
    /// Reads the header, and checks the file's layout.
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = ZKEY.open(source)?;
        let (info, mut header) = header_start(&sections)?;
        let additions = header.u32()?;
        let gates = header.u32()?;
        // The header ends with k1 and k2, eight points of G1, and one of G2.
        let g1_bytes = 2 * info.curve.coordinate_bytes() as u64;
        check_header_rest(&sections, &header, 2 * SCALAR_BYTES as u64 + (8 + 2) * g1_bytes)?;
        let info = checked_counts(info, additions, gates)?;

        let polynomials = find_polynomials(&sections, &info)?;
        let additions =
            sections.sized(ADDITIONS_SECTION, "additions", ADDITION_BYTES * u64::from(additions))?;
        let mut columns = Vec::new();
        for (id, name) in (FIRST_MAP_SECTION..).zip(["A map", "B map", "C map"]) {
            columns.push(sections.sized(id, name, WIRE_BYTES as u64 * u64::from(gates))?);
        }
        let power_count = u64::from(info.domain_size) + EXTRA_COEFFICIENTS as u64;
        let powers = sections.sized(POWERS_SECTION, "powers of tau", power_count * g1_bytes)?;
        Ok(Self { info, sections, additions, columns, polynomials, powers })
    }

    /// Reads the part of the key that verifying uses, which is all in the header.
    pub fn verifying_key<E: PairingCurve>(&self) -> Result<SnarkjsKey<E>> {
        let (info, mut header) = header_start(&self.sections)?;
        let _additions_and_gates = header.take(8)?;
        let k1 = scalar(header.take(SCALAR_BYTES)?, "k1")?;
        let k2 = scalar(header.take(SCALAR_BYTES)?, "k2")?;
        let polynomials = read_each(KEY_POLYNOMIALS, |name| header_point(&mut header, name))?;
        let tau_h = header_point(&mut header, "X_2")?;
        Ok(SnarkjsKey::new(info.domain_size.into(), info.public_signals, [k1, k2], polynomials, tau_h)?)
    }

    /// Reads and checks all that proving uses.
    pub fn proving_key<E: PairingCurve>(&self, host: &Host) -> Result<ProvingKey<E>> {
        let verifying = self.verifying_key()?;
        let wiring = self.wiring(host)?;

        let rows = self.info.domain_size as usize;
        let mut polynomials = from_fn(|_| vec![E::Fr::ZERO; rows]);
        let sections = self.polynomials.iter().zip(KEY_POLYNOMIALS);
        for (coefficients, (section, name)) in polynomials.iter_mut().zip(sections) {
            section.decode_into(host, coefficients, |index, bytes| {
                Ok(scalar(bytes, format_args!("coefficient {index} of {name}"))?)
            })?;
        }

        let mut powers = vec![G1::<E>::zero(); rows + EXTRA_COEFFICIENTS];
        self.powers.decode_into(host, &mut powers, |index, bytes| {
            read_point(bytes, Check::OnCurve, || format!("power {index} of tau"))
        })?;
        ProvingKey::new(host, self.info.wires, verifying, wiring, polynomials.map(Vector::new), powers)
    }

    fn wiring<F: PrimeLimbs>(&self, host: &Host) -> Result<Wiring<F>> {
        let wires = self.info.wires as usize;
        let mut additions = vec![Addition::default(); (self.additions.len / ADDITION_BYTES) as usize];
        self.additions.decode_into(host, &mut additions, |index, bytes| {
            let (sources, factors) = bytes.split_at(2 * WIRE_BYTES);
            let term = |i: usize| -> Result<_> {
                let name = format_args!("addition {index}");
                // An addition may use the results of those before it.
                let source = wire(&sources[WIRE_BYTES * i..], wires + index, name)?;
                let factor = scalar(&factors[SCALAR_BYTES * i..][..SCALAR_BYTES], name)?;
                Ok((source, factor))
            };
            Ok([term(0)?, term(1)?])
        })?;

        let bound = wires + additions.len();
        let gates = self.columns[0].len as usize / WIRE_BYTES;
        let mut columns = from_fn(|_| vec![0; gates]);
        for (column, section) in columns.iter_mut().zip(&self.columns) {
            section.decode_into(host, column, |row, bytes| {
                Ok(wire(bytes, bound, format_args!("gate {row}"))?)
            })?;
        }
        Ok(Wiring { additions, columns })
    }
}

/// Checks the counts of a header against each other, and takes the additions out of its count of wires.
fn checked_counts(header: KeyInfo, additions: u32, gates: u32) -> Result<KeyInfo> {
    let KeyInfo { domain_size: rows, public_signals, .. } = header;
    if rows > 1 << MAX_LOG_PLONK_DOMAIN {
        refuse!(
            LimitExceeded,
            "key",
            "the key has {rows} rows; the limit for PLONK is {}",
            1 << MAX_LOG_PLONK_DOMAIN
        );
    }
    if rows < MIN_ROWS || gates > rows || additions.saturating_add(public_signals) > gates {
        refuse!(
            OutOfRange,
            "key",
            "the key's counts are out of range: {public_signals} public signals, {additions} additions and {gates} gates in {rows} rows"
        );
    }
    // The header counts each addition as a wire, but a witness has no value for it.
    let wires = header.wires.saturating_sub(additions);
    r1cs::check_sizes("key", wires, public_signals, rows.into())?;
    // No section backs this count, and checking the key takes memory for each wire.
    if wires > 3 * gates + MAX_UNUSED_WIRES {
        refuse!(OutOfRange, "key", "the key's {wires} wires are out of range for its {gates} gates");
    }
    Ok(KeyInfo { wires, coefficients: 2 * u64::from(additions), ..header })
}

/// Checks the lengths of the sections that hold polynomials, and finds the coefficients of the key's eight.
fn find_polynomials<'a>(sections: &Sections<'a>, info: &KeyInfo) -> Result<Vec<Section<'a>>> {
    let coefficient_bytes = SCALAR_BYTES as u64 * u64::from(info.domain_size);
    let stored_bytes = 5 * coefficient_bytes;
    let mut polynomials = Vec::new();
    for (id, name) in (FIRST_SELECTOR_SECTION..).zip(&KEY_POLYNOMIALS[..FIRST_SIGMA]) {
        let selector = sections.sized(id, name, stored_bytes)?;
        polynomials.push(selector.part(0, coefficient_bytes));
    }
    let sigmas = sections.sized(SIGMAS_SECTION, "sigma", 3 * stored_bytes)?;
    for index in 0..3 {
        polynomials.push(sigmas.part(index * stored_bytes, coefficient_bytes));
    }
    let lagrange_count = u64::from(info.public_signals.max(1));
    sections.sized(LAGRANGE_SECTION, "Lagrange polynomials", lagrange_count * stored_bytes)?;
    Ok(polynomials)
}

fn scalar<F: PrimeLimbs>(bytes: &[u8], name: impl Display) -> Result<F, Refusal> {
    F::from_montgomery_le(bytes).ok_or_else(|| scalar_out_of_range("key", format_args!("{name} of the key")))
}

/// Reads the number of a wire from the start of `bytes`. It must be below `bound`.
fn wire(bytes: &[u8], bound: usize, name: impl Display) -> Result<u32, Refusal> {
    let wire = u32::from_le_bytes(from_fn(|i| bytes[i]));
    if wire as usize >= bound {
        refuse!(OutOfRange, "key", "{name} of the key is out of range: it names signal {wire} of {bound}");
    }
    Ok(wire)
}
