//! An L1 program together with the constants that it loads.

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{BigInt, BigInteger, Field, PrimeField};
use proverd_algebra::{BaseField, PairingCurve, PrimeLimbs};
use zeroize::Zeroizing;

use super::registers::CONSTANTS;
use crate::{
    assembler::Assembler,
    compiler::entries::from_parts,
    isa::{CURVE_SLOTS, FIELD_SLOTS, Instruction, PROGRAM_STRIDE, PROGRAM_WORDS, Slot, WORD_BYTES},
    layout::{pad_to_beat, put_element},
};

/// The room for a program's code. Its constants follow, and have as much.
const CODE_BYTES: u64 = WORD_BYTES * PROGRAM_WORDS as u64;
const _: () = assert!(2 * CODE_BYTES <= L1Program::BYTES, "the constants follow the code");

// The values that the small constants in `Slot::Shape` can have. A prime field has no nonresidue.
const THREE_BS: &[u8] = &[3, 9, 12];
const NONRESIDUES: &[u8] = &[0, 1, 5];

/// What one core runs for one step, under construction.
pub struct L1Program {
    /// The instructions.
    pub code: Assembler,
    /// What the scratch space must hold at the start.
    pub scratch: Zeroizing<Vec<u8>>,
    constants: Vec<u8>,
    address: u64,
}

/// A finished L1 program: the bytes to write to the device's memory, and where.
pub struct Image {
    pub code_address: u64,
    pub code: Vec<u8>,
    pub constants_address: u64,
    pub constants: Vec<u8>,
}

/// −1/p mod 2^384.
fn montgomery_inverse<F: PrimeField>() -> BigInt<6> {
    let mut modulus = BigInt::zero();
    let limbs = F::MODULUS;
    modulus.0[..limbs.as_ref().len()].copy_from_slice(limbs.as_ref());
    // Each round of Newton's method, x ← x·(2 + p·x), doubles the bits that are right.
    let mut inverse = BigInt::one();
    for _ in 0..=384u32.ilog2() {
        let mut factor = modulus.mul_low(&inverse);
        factor.add_with_carry(&BigInt::from(2u8));
        inverse = inverse.mul_low(&factor);
    }
    inverse
}

/// The one of these integers that equals this element.
fn small_integer<F: Field>(value: F, choices: &[u8]) -> u8 {
    let is_it = |&number: &u8| F::from(number) == value;
    choices.iter().copied().find(is_it).expect("the RTL takes the constants of the three curves")
}

/// −u², or 0 in a prime field.
fn nonresidue<F: BaseField>() -> u8 {
    let u = from_parts::<F>([0u8, 1].map(Into::into));
    small_integer(-u.square(), NONRESIDUES)
}

impl L1Program {
    /// The room that a program needs from its address on.
    pub const BYTES: u64 = PROGRAM_STRIDE as u64;

    /// Starts an empty program that will lie at this address.
    pub fn at(address: u64) -> Self {
        Self { code: Assembler::default(), scratch: Zeroizing::default(), constants: Vec::new(), address }
    }

    /// Starts an empty program for each core, where that core looks for it.
    pub fn for_cores(address: u64, cores: u32) -> Vec<Self> {
        (0..u64::from(cores)).map(|core| Self::at(address + core * Self::BYTES)).collect()
    }

    fn next_constant_address(&self) -> u64 {
        self.address + CODE_BYTES + self.constants.len() as u64
    }

    /// Puts bytes among the constants, in whole beats, and gives their address.
    pub fn push_bytes(&mut self, bytes: impl IntoIterator<Item = u8>) -> u64 {
        let address = self.next_constant_address();
        self.constants.extend(bytes);
        pad_to_beat(&mut self.constants);
        address
    }

    /// Puts elements among the constants, a beat each, and gives the address of the first.
    pub fn push_elements<F: PrimeLimbs>(&mut self, values: &[F]) -> u64 {
        let address = self.next_constant_address();
        for value in values {
            put_element(&mut self.constants, value);
            pad_to_beat(&mut self.constants);
        }
        address
    }

    /// Emits code that loads `count` slots, from `first` on, with the beats at this address.
    pub fn load_slots(&mut self, first: Slot, count: u32, address: u64) {
        self.code.set(CONSTANTS, address);
        self.code.emit(Instruction::Constants { address: CONSTANTS, first, count });
    }

    /// Puts the values of the slots that describe a field among the constants, and gives their address.
    fn push_field<F: PrimeLimbs>(&mut self, three_b: u8, nonresidue: u8) -> u64 {
        let address = self.push_bytes(F::MODULUS.as_ref().iter().flat_map(|limb| limb.to_le_bytes()));
        self.push_bytes(montgomery_inverse::<F>().to_bytes_le());
        self.push_elements(&[F::ONE]);
        let is_wide = F::BYTES > 32;
        self.push_bytes([u8::from(is_wide), three_b, nonresidue]);
        address
    }

    /// Emits code that sets the core to compute in the curve's scalar field.
    pub fn use_scalars<E: PairingCurve>(&mut self) {
        let address = self.push_field::<E::Fr>(0, 0);
        self.load_slots(Slot::Modulus, FIELD_SLOTS, address);
    }

    /// Emits code that sets the core to compute in `F`. That is enough for the pairing engine, which needs no curve.
    pub fn use_field<F: BaseField>(&mut self) {
        let address = self.push_field::<F::BasePrimeField>(0, nonresidue::<F>());
        self.load_slots(Slot::Modulus, FIELD_SLOTS, address);
    }

    /// Emits code that sets the core to add points of the curve's G1 and G2.
    pub fn use_points<E: PairingCurve>(&mut self) {
        let three_b = small_integer(E::G1::COEFF_B * E::Fq::from(3u8), THREE_BS);
        let address = self.push_field::<E::Fq>(three_b, nonresidue::<E::Fq2>());
        let twist_three_b = E::G2::COEFF_B * E::Fq2::from(3u8);
        let parts: Vec<_> = twist_three_b.to_base_prime_field_elements().collect();
        self.push_elements(&[parts[0], parts[1], parts[0] + parts[1]]);
        self.load_slots(Slot::Modulus, CURVE_SLOTS, address);
    }

    /// Ends the code with a `halt`, and wipes the host's copy of the scratch space.
    pub fn finish(self) -> Image {
        let code = self.code.finish();
        assert!(code.len().max(self.constants.len()) as u64 <= CODE_BYTES, "a step's routine is short");
        Image {
            code_address: self.address,
            code,
            constants_address: self.address + CODE_BYTES,
            constants: self.constants,
        }
    }
}
