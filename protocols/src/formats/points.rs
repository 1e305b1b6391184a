//! Points and scalars in the binary layouts of gnark, arkworks, Zcash and the EIPs.

use std::fmt::Display;

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{BaseField, Group, Point, PrimeLimbs, curve_point, decompressed_point};

use crate::{
    Refusal,
    error::{refusal, refuse},
};

type Result<T> = std::result::Result<T, Refusal>;
pub(super) type Coordinate<G> = <<G as ark_ec::CurveConfig>::BaseField as Field>::BasePrimeField;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Big-endian, with c1 before c0 and flags in the first byte: two bits on BN254 and three on the
    /// BLS curves. It is gnark's, and on those curves Zcash's.
    FlagsFirst { compressed: bool },
    /// Little-endian, with c0 before c1 and two flag bits in the last byte.
    FlagsLast { compressed: bool },
    /// Big-endian words with no flags, and zeros for infinity. BN254 has c1 before c0 (EIP-197); the
    /// BLS curves have c0 first, and 16 zero bytes before each word (EIP-2537).
    Eip,
}

/// What a point's flags say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Infinity,
    Whole,
    Compressed { has_larger_y: bool },
}

fn is_narrow<G: Group>() -> bool {
    Coordinate::<G>::BYTES == 32
}

impl Layout {
    pub const ZCASH: Self = Self::FlagsFirst { compressed: true };

    /// gnark's points each say whether they are compressed.
    pub fn of_gnark<G: Group>(first_byte: u8) -> Self {
        Self::FlagsFirst { compressed: first_byte & if is_narrow::<G>() { 0xc0 } else { 0x80 } != 0 }
    }

    fn is_compressed(self) -> bool {
        matches!(self, Self::FlagsFirst { compressed: true } | Self::FlagsLast { compressed: true })
    }

    fn word_bytes<G: Group>(self) -> usize {
        if self == Self::Eip && !is_narrow::<G>() { 64 } else { Coordinate::<G>::BYTES }
    }

    pub fn point_bytes<G: Group>(self) -> usize {
        self.word_bytes::<G>() * G::BaseField::DEGREE * if self.is_compressed() { 1 } else { 2 }
    }

    /// Where in a coordinate its coefficient of this index stands.
    fn word_index<G: Group>(self, coefficient: usize) -> usize {
        let c1_is_first = matches!(self, Self::FlagsFirst { .. }) || self == Self::Eip && is_narrow::<G>();
        if c1_is_first { G::BaseField::DEGREE - 1 - coefficient } else { coefficient }
    }

    /// The index of the byte with the flags, and their mask.
    fn flag_bits<G: Group>(self) -> (usize, u8) {
        match self {
            Self::FlagsFirst { .. } => (0, if is_narrow::<G>() { 0xc0 } else { 0xe0 }),
            Self::FlagsLast { .. } => (self.point_bytes::<G>() - 1, 0xc0),
            Self::Eip => (0, 0),
        }
    }

    /// The meaning of each allowed value of the flags. The first for a form is the one to write.
    fn forms<G: Group>(self) -> &'static [(u8, Form)] {
        use Form::{Infinity, Whole};
        const SMALLER: Form = Form::Compressed { has_larger_y: false };
        const LARGER: Form = Form::Compressed { has_larger_y: true };
        match (self, is_narrow::<G>()) {
            (Self::Eip, _) | (Self::FlagsFirst { compressed: false }, true) => &[(0, Whole), (0, Infinity)],
            (Self::FlagsFirst { compressed: true }, true) => {
                &[(0x80, SMALLER), (0xc0, LARGER), (0x40, Infinity)]
            }
            (Self::FlagsFirst { compressed: true }, false) => {
                &[(0x80, SMALLER), (0xa0, LARGER), (0xc0, Infinity)]
            }
            (Self::FlagsFirst { compressed: false }, false) => &[(0, Whole), (0x40, Infinity)],
            (Self::FlagsLast { compressed: true }, _) => &[(0, SMALLER), (0x80, LARGER), (0x40, Infinity)],
            // arkworks writes the sign of y here too, and never reads it.
            (Self::FlagsLast { compressed: false }, _) => &[(0, Whole), (0x80, Whole), (0x40, Infinity)],
        }
    }

    /// A point of the subgroup, from exactly [`Self::point_bytes`].
    pub fn read<G: Group>(self, bytes: &[u8], input: &'static str, name: impl Display) -> Result<Point<G>> {
        let point = self.read_on_curve(bytes, input, &name)?;
        if !G::in_subgroup(&point) {
            refuse!(NotInSubgroup, input, "{name} is outside the subgroup");
        }
        Ok(point)
    }

    pub fn read_on_curve<G: Group>(
        self,
        bytes: &[u8],
        input: &'static str,
        name: impl Display,
    ) -> Result<Point<G>> {
        let mut buffer = [0; 256];
        let plain = &mut buffer[..self.point_bytes::<G>()];
        plain.copy_from_slice(bytes);
        let (place, mask) = self.flag_bits::<G>();
        plain[place] &= !mask;
        let has = |form: Form| self.forms::<G>().contains(&(bytes[place] & mask, form));
        if has(Form::Infinity) && plain.iter().all(|&byte| byte == 0) {
            return Ok(Point::<G>::zero());
        }
        let finite = self.forms::<G>().iter().find(|&&(_, form)| form != Form::Infinity && has(form));
        let Some(&(_, form)) = finite else {
            refuse!(
                Malformed,
                input,
                "{name} is no point of this curve and encoding: its flag bits are wrong"
            );
        };
        let size = self.word_bytes::<G>();
        let coordinate = |index: usize| {
            G::BaseField::try_from_parts(|coefficient| {
                let word = &plain
                    [(index * G::BaseField::DEGREE + self.word_index::<G>(coefficient)) * size..][..size];
                let (padding, digits) = word.split_at(size - Coordinate::<G>::BYTES);
                let value = match self {
                    Self::FlagsLast { .. } => PrimeLimbs::from_le(digits),
                    _ => PrimeLimbs::from_be(digits).filter(|_| padding.iter().all(|&byte| byte == 0)),
                };
                value.ok_or_else(|| {
                    refusal!(
                        OutOfRange,
                        input,
                        "{name} is out of range: a coordinate is not below the modulus of this curve's field"
                    )
                })
            })
        };
        match form {
            Form::Compressed { has_larger_y } => decompressed_point(coordinate(0)?, has_larger_y),
            _ => curve_point(coordinate(0)?, coordinate(1)?),
        }
        .map_err(|_| refusal!(NotOnCurve, input, "{name} is not on the curve"))
    }

    pub fn write<G: Group>(self, point: &Point<G>) -> Vec<u8> {
        let (mut bytes, size) = (vec![0; self.point_bytes::<G>()], self.word_bytes::<G>());
        for (coordinate, words) in
            [point.x, point.y].iter().zip(bytes.chunks_mut(size * G::BaseField::DEGREE))
        {
            for (coefficient, value) in coordinate.to_base_prime_field_elements().enumerate() {
                let word = &mut words[self.word_index::<G>(coefficient) * size..][..size];
                word[..Coordinate::<G>::BYTES].copy_from_slice(&value.into_bigint().to_bytes_le());
                if !matches!(self, Self::FlagsLast { .. }) {
                    word.reverse();
                }
            }
        }
        let form = match () {
            () if point.x.is_zero() && point.y.is_zero() => Form::Infinity,
            () if self.is_compressed() => Form::Compressed { has_larger_y: point.y > -point.y },
            () => Form::Whole,
        };
        bytes[self.flag_bits::<G>().0] |=
            self.forms::<G>().iter().find(|entry| entry.1 == form).map_or(0, |entry| entry.0);
        bytes
    }
}

pub(crate) fn big_endian<F: PrimeField>(value: &F) -> Vec<u8> {
    value.into_bigint().to_bytes_be()
}

/// For a value that was read as `None`.
pub(crate) fn scalar_out_of_range(input: &'static str, name: impl Display) -> Refusal {
    refusal!(OutOfRange, input, "{name} is out of range: it is not below the order of this curve's groups")
}
