//! Montgomery multiplication with MULX, ADCX and ADOX, which keep two carry chains in flight.
#![allow(unsafe_code)]

use std::arch::asm;

use ark_ff::MontConfig;

use super::{
    Backend,
    words::{BlstWords, Multiplier, Words, reduce_once},
};

#[derive(Clone, Copy)]
pub struct Adx;

impl Backend for Adx {
    type Fp256<P: MontConfig<4>> = Words<P, Self, 4>;
    type Fp384<P: MontConfig<6>> = Words<P, Self, 6>;
    type Bls12_381Fq = BlstWords;
    type Single = Self;

    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// The modulus and −1/p mod 2^64, side by side so that one register points at both.
#[repr(C)]
struct Constants<const N: usize> {
    inverse: u64,
    modulus: [u64; N],
}

/// One round, t ← (t + a·word + m·p) / 2^64, with the limb of `b` in rdx. The bounds are those of
/// the portable product: t < 2p before and after. Each triple is a byte offset, the limb of t below
/// that offset, and the limb at it.
macro_rules! multiplier {
    ($n:literal, [$($t:ident),*], $(($offset:literal, $below:ident, $at:ident)),*; $last:ident) => {
        impl<P: MontConfig<$n>> Multiplier<P, $n> for Adx {
            #[inline(always)]
            fn mul(a: &[u64; $n], b: &[u64; $n]) -> [u64; $n] {
                let constants = const { &Constants { inverse: P::INV, modulus: P::MODULUS.0 } };
                let [$(mut $t),*] = [0u64; $n];
                for &word in b {
                    // SAFETY: `Adx` is reached only on a CPU with ADX and BMI2. The block reads the
                    // limbs of `a` and the fields of `constants`, and writes only its operands.
                    unsafe {
                        asm!(
                            "xor {low:e}, {low:e}",
                            "mulx {high}, {low}, [{a}]",
                            "adox {t0}, {low}",
                            $(
                                concat!("adcx {", stringify!($at), "}, {high}"),
                                concat!("mulx {high}, {low}, [{a} + ", $offset, "]"),
                                concat!("adox {", stringify!($at), "}, {low}"),
                            )*
                            "mov {low:e}, 0",
                            "adcx {high}, {low}",
                            "adox {high}, {low}",
                            "mov rdx, [{constants}]",
                            "imul rdx, {t0}",
                            "xor {low:e}, {low:e}",
                            "mulx {spare}, {low}, [{constants} + 8]",
                            "adcx {low}, {t0}",
                            "mov {t0}, {spare}",
                            $(
                                concat!("adcx {", stringify!($below), "}, {", stringify!($at), "}"),
                                concat!("mulx {", stringify!($at), "}, {low}, [{constants} + 8 + ", $offset, "]"),
                                concat!("adox {", stringify!($below), "}, {low}"),
                            )*
                            "mov {low:e}, 0",
                            concat!("adcx {", stringify!($last), "}, {low}"),
                            concat!("adox {", stringify!($last), "}, {high}"),
                            $($t = inout(reg) $t,)*
                            a = in(reg) a,
                            constants = in(reg) constants,
                            low = out(reg) _,
                            high = out(reg) _,
                            spare = out(reg) _,
                            inout("rdx") word => _,
                            options(pure, readonly, nostack),
                        );
                    }
                }
                reduce_once::<P, $n>([$($t),*])
            }
        }
    };
}

multiplier!(4, [t0, t1, t2, t3], (8, t0, t1), (16, t1, t2), (24, t2, t3); t3);
multiplier!(6, [t0, t1, t2, t3, t4, t5], (8, t0, t1), (16, t1, t2), (24, t2, t3), (32, t3, t4), (40, t4, t5); t5);
