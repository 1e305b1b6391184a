//! An L1 program together with the constants that it loads.

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{Field, PrimeField};
use proverd_algebra::{BaseField, PairingCurve, PrimeLimbs};
use zeroize::Zeroizing;

use crate::{
    compiler::entries::from_parts,
    driver::put_element,
    isa::{Assembler, BEAT_BYTES, Instruction, PROGRAM_STRIDE, PROGRAM_WORDS, Register, Slot},
};

const CODE_BYTES: u64 = 8 * PROGRAM_WORDS as u64;
const _: () = assert!(2 * CODE_BYTES <= Routine::BYTES, "the constants follow the code");
const POINTER: Register = Register(7);

pub struct Routine {
    pub code: Assembler,
    /// What the scratch space must hold at the start.
    pub scratch: Zeroizing<Vec<u8>>,
    constants: Vec<u8>,
    address: u64,
}

pub struct Image {
    pub address: u64,
    pub code: Vec<u8>,
    pub constants_address: u64,
    pub constants: Vec<u8>,
}

/// −1/p mod 2^128. Each round of Newton's method doubles the bits that are right.
fn montgomery_inverse<F: PrimeField>() -> u128 {
    let modulus = F::MODULUS;
    let low = u128::from(modulus.as_ref()[1]) << 64 | u128::from(modulus.as_ref()[0]);
    (0..7).fold(1u128, |x, _| x.wrapping_mul(2u128.wrapping_sub(low.wrapping_mul(x)))).wrapping_neg()
}

fn small<F: Field>(value: F, limit: u8) -> u8 {
    (0..=limit).find(|&number| F::from(number) == value).expect("the three curves' constants are small")
}

/// −u², or 0 in a prime field.
fn nonresidue<F: BaseField>() -> u8 {
    small(-from_parts::<F>([0u8, 1].map(Into::into)).square(), 7)
}

impl Routine {
    /// The room that it needs from its address on.
    pub const BYTES: u64 = PROGRAM_STRIDE as u64;

    pub fn at(address: u64) -> Self {
        Self { code: Assembler::default(), scratch: Zeroizing::default(), constants: Vec::new(), address }
    }

    /// One for each core, where that core looks for it.
    pub fn for_cores(address: u64, cores: u32) -> Vec<Self> {
        (0..u64::from(cores)).map(|core| Self::at(address + core * Self::BYTES)).collect()
    }

    fn next_address(&self) -> u64 {
        self.address + CODE_BYTES + self.constants.len() as u64
    }

    fn end_constant(&mut self) {
        self.constants.resize(self.constants.len().next_multiple_of(BEAT_BYTES as usize), 0);
    }

    pub fn end_scratch_beat(&mut self) {
        let len = self.scratch.len().next_multiple_of(BEAT_BYTES as usize);
        self.scratch.resize(len, 0);
    }

    /// Puts them among the constants, and gives their address.
    pub fn push_bytes(&mut self, bytes: impl IntoIterator<Item = u8>) -> u64 {
        let address = self.next_address();
        self.constants.extend(bytes);
        self.end_constant();
        address
    }

    /// Puts elements among the constants, a beat each, and gives the address of the first.
    pub fn push<F: PrimeLimbs>(&mut self, values: &[F]) -> u64 {
        let address = self.next_address();
        for value in values {
            put_element(&mut self.constants, value);
            self.end_constant();
        }
        address
    }

    pub fn load_slots(&mut self, first: Slot, count: u32, address: u64) {
        self.code.set(POINTER, address);
        self.code.emit(Instruction::Constants { address: POINTER, first, count });
    }

    fn push_field<F: PrimeLimbs>(&mut self, small_b3: u8, nonresidue: u8) -> u64 {
        let address = self.push_bytes(F::MODULUS.as_ref().iter().flat_map(|limb| limb.to_le_bytes()));
        self.push_bytes(montgomery_inverse::<F>().to_le_bytes());
        self.push(&[F::ONE]);
        self.push_bytes([u8::from(F::BYTES > 32), small_b3, nonresidue]);
        address
    }

    pub fn use_scalars<E: PairingCurve>(&mut self) {
        let address = self.push_field::<E::Fr>(0, 0);
        self.load_slots(Slot::Modulus, 4, address);
    }

    /// For the pairing engine, which needs no curve.
    pub fn use_field<F: BaseField>(&mut self) {
        let address = self.push_field::<F::BasePrimeField>(0, nonresidue::<F>());
        self.load_slots(Slot::Modulus, 4, address);
    }

    pub fn use_points<E: PairingCurve>(&mut self) {
        let address =
            self.push_field::<E::Fq>(small(E::G1::COEFF_B * E::Fq::from(3u8), 15), nonresidue::<E::Fq2>());
        let b3: Vec<_> = (E::G2::COEFF_B * E::Fq2::from(3u8)).to_base_prime_field_elements().collect();
        self.push(&[b3[0], b3[1], b3[0] + b3[1]]);
        self.load_slots(Slot::Modulus, 7, address);
    }

    pub fn finish(self) -> Image {
        let code = self.code.finish();
        assert!(code.len().max(self.constants.len()) as u64 <= CODE_BYTES, "a step's routine is short");
        Image {
            address: self.address,
            code,
            constants_address: self.address + CODE_BYTES,
            constants: self.constants,
        }
    }
}
