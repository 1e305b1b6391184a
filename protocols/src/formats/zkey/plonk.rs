//! PLONK keys. Scalars are in Montgomery form. Each polynomial is stored as its n coefficients and
//! then as 4n values, and section 13 has the public signals' Lagrange polynomials. Only the
//! coefficients are read: the rest follows from them, and is quicker to compute than to check.

use std::array::from_fn;

use ark_ec::AffineRepr;
use ark_ff::AdditiveGroup;
use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};
use proverd_engine::Vector;

use super::{ZKEY, check_header_rest, header_point, header_start, read_point};
use crate::{
    Host, KeyInfo, Refusal, Result, Source,
    error::refuse,
    formats::{
        points::scalar_out_of_range,
        r1cs,
        sections::{Section, Sections},
    },
    limits::{MAX_LOG_PLONK_DOMAIN, MAX_UNUSED_WIRES},
    plonk::{
        Addition, EXTRA_COEFFICIENTS, KEY_POLYNOMIALS, KeyParts, ProvingKey, SnarkjsKey, VerifyingKey, Wiring,
    },
    proving::root_of_unity,
};

const ADDITION_BYTES: u64 = 2 * 4 + 2 * 32;
/// snarkjs makes no smaller domain, and the quotient would not fit one.
const MIN_ROWS: u32 = 8;

/// A key whose header has been read, and whose sections all have the lengths that it implies.
pub(crate) struct Zkey<'a> {
    pub info: KeyInfo,
    sections: Sections<'a>,
    additions: Section<'a>,
    columns: Vec<Section<'a>>,
    polynomials: Vec<Section<'a>>,
    powers: Section<'a>,
}

fn scalar<F: PrimeLimbs>(bytes: &[u8], name: impl std::fmt::Display) -> Result<F, Refusal> {
    F::from_montgomery_le(bytes).ok_or_else(|| scalar_out_of_range("key", format_args!("{name} of the key")))
}

fn wire(bytes: &[u8], bound: usize, name: impl std::fmt::Display) -> Result<u32, Refusal> {
    let wire = u32::from_le_bytes(from_fn(|i| bytes[i]));
    if wire as usize >= bound {
        refuse!(OutOfRange, "key", "{name} of the key is out of range: it names signal {wire} of {bound}");
    }
    Ok(wire)
}

impl<'a> Zkey<'a> {
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = ZKEY.open(source)?;
        let (mut info, mut header) = header_start(&sections)?;
        let (additions, used_rows, rows) = (header.u32()?, header.u32()?, info.domain_size);
        let g1_bytes = 2 * info.curve.coordinate_bytes() as u64;
        check_header_rest(&sections, &header, 2 * 32 + 10 * g1_bytes)?;
        if rows > 1 << MAX_LOG_PLONK_DOMAIN {
            refuse!(
                LimitExceeded,
                "key",
                "the key has {rows} rows; the limit for PLONK is {}",
                1 << MAX_LOG_PLONK_DOMAIN
            );
        } else if rows < MIN_ROWS
            || used_rows > rows
            || additions.saturating_add(info.public_signals) > used_rows
        {
            refuse!(
                OutOfRange,
                "key",
                "the key's counts are out of range: {} public signals, {additions} additions and {used_rows} gates in {rows} rows",
                info.public_signals
            );
        }
        // The header counts each addition as a wire, but a witness has no value for it.
        (info.wires, info.coefficients) = (info.wires.saturating_sub(additions), 2 * u64::from(additions));
        r1cs::check_sizes("key", info.wires, info.public_signals, rows.into())?;
        // No section backs this count, and checking the key takes memory for each wire.
        if info.wires > 3 * used_rows + MAX_UNUSED_WIRES {
            refuse!(
                OutOfRange,
                "key",
                "the key's {} wires are out of range for its {used_rows} gates",
                info.wires
            );
        }

        let (len, mut polynomials) = (32 * u64::from(rows), Vec::new());
        for (id, name) in (7..).zip(&KEY_POLYNOMIALS[..5]) {
            polynomials.push(sections.sized(id, name, 5 * len)?.part(0, len));
        }
        let sigmas = sections.sized(12, "sigma", 3 * 5 * len)?;
        polynomials.extend((0..3).map(|index| sigmas.part(index * 5 * len, len)));
        sections.sized(13, "Lagrange polynomials", u64::from(info.public_signals.max(1)) * 5 * len)?;
        let columns = (4..).zip(["A map", "B map", "C map"]);
        let columns = columns.map(|(id, name)| sections.sized(id, name, 4 * u64::from(used_rows)));
        Ok(Self {
            additions: sections.sized(3, "additions", ADDITION_BYTES * u64::from(additions))?,
            columns: columns.collect::<Result<_>>()?,
            powers: sections.sized(
                14,
                "powers of tau",
                (u64::from(rows) + EXTRA_COEFFICIENTS as u64) * g1_bytes,
            )?,
            info,
            polynomials,
            sections,
        })
    }

    pub fn verifying_key<E: PairingCurve>(&self) -> Result<SnarkjsKey<E>> {
        let (info, mut header) = header_start(&self.sections)?;
        let _additions_and_gates = header.take(8)?;
        let shifts = [scalar(header.take(32)?, "k1")?, scalar(header.take(32)?, "k2")?];
        let mut polynomials = [G1::<E>::zero(); 8];
        for (point, name) in polynomials.iter_mut().zip(KEY_POLYNOMIALS) {
            *point = header_point(&mut header, name)?;
        }
        Ok(SnarkjsKey(VerifyingKey::new(KeyParts {
            rows: info.domain_size.into(),
            omega: root_of_unity(info.domain_size.into()),
            public_signals: info.public_signals,
            shifts,
            polynomials,
            commitment_selectors: Vec::new(),
            g: G1::<E>::generator(),
            h: G2::<E>::generator(),
            tau_h: header_point(&mut header, "X_2")?,
        })?))
    }

    fn wiring<F: PrimeLimbs>(&self, host: &Host) -> Result<Wiring<F>> {
        let wires = self.info.wires as usize;
        let mut additions = vec![Addition::default(); (self.additions.len / ADDITION_BYTES) as usize];
        self.additions.decode_into(host, &mut additions, |index, bytes| {
            let term = |i: usize| -> Result<_> {
                let name = format_args!("addition {index}");
                Ok((wire(&bytes[4 * i..], wires + index, name)?, scalar(&bytes[8 + 32 * i..][..32], name)?))
            };
            Ok([term(0)?, term(1)?])
        })?;
        let mut columns = from_fn(|_| vec![0; (self.columns[0].len / 4) as usize]);
        for (column, section) in columns.iter_mut().zip(&self.columns) {
            let bound = wires + additions.len();
            section.decode_into(host, column, |row, bytes| {
                Ok(wire(bytes, bound, format_args!("gate {row}"))?)
            })?;
        }
        Ok(Wiring { additions, columns })
    }

    pub fn proving_key<E: PairingCurve>(&self, host: &Host) -> Result<ProvingKey<E>> {
        let (verifying, wiring, rows) =
            (self.verifying_key()?, self.wiring(host)?, self.info.domain_size as usize);
        let mut polynomials = from_fn(|_| vec![E::Fr::ZERO; rows]);
        for ((coefficients, section), name) in
            polynomials.iter_mut().zip(&self.polynomials).zip(KEY_POLYNOMIALS)
        {
            section.decode_into(host, coefficients, |index, bytes| {
                Ok(scalar(bytes, format_args!("coefficient {index} of {name}"))?)
            })?;
        }
        let mut powers = vec![G1::<E>::zero(); rows + EXTRA_COEFFICIENTS];
        self.powers.decode_into(host, &mut powers, |index, bytes| {
            read_point(bytes, false, || format!("power {index} of tau"))
        })?;
        ProvingKey::new(host, self.info.clone(), verifying, wiring, polynomials.map(Vector::new), powers)
    }
}
