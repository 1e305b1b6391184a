//! The last step of a modular reduction, in x86-64 assembly.
#![allow(unsafe_code)]

use std::arch::asm;

macro_rules! subtract_if_fits {
    ($t:ident, $modulus:ident, $(($first:literal, $index:literal, $limb:ident, $copy:ident)),*) => {
        asm!(
            $(
                concat!("mov {", stringify!($copy), "}, {", stringify!($limb), "}"),
                concat!($first, " {", stringify!($limb), "}, [{modulus} + 8*", $index, "]"),
            )*
            $(concat!("cmovc {", stringify!($limb), "}, {", stringify!($copy), "}"),)*
            $($limb = inout(reg) $t[$index], $copy = out(reg) _,)*
            modulus = in(reg) $modulus,
            options(pure, readonly, nostack),
        )
    };
}

/// t − modulus, or t if that would be negative. It takes no branch, and any x86-64 CPU can run it.
#[inline(always)]
pub(super) fn subtract_if_fits<const N: usize>(limbs: [u64; N], modulus: &[u64; N]) -> [u64; N] {
    const { assert!(N == 4 || N == 6) };
    let mut t = [0; 6];
    t[..N].copy_from_slice(&limbs);
    // SAFETY: either block reads the N limbs of `modulus`, and writes only its operands.
    unsafe {
        if N == 4 {
            subtract_if_fits!(
                t,
                modulus,
                ("sub", 0, t0, u0),
                ("sbb", 1, t1, u1),
                ("sbb", 2, t2, u2),
                ("sbb", 3, t3, u3)
            );
        } else {
            subtract_if_fits!(
                t,
                modulus,
                ("sub", 0, t0, u0),
                ("sbb", 1, t1, u1),
                ("sbb", 2, t2, u2),
                ("sbb", 3, t3, u3),
                ("sbb", 4, t4, u4),
                ("sbb", 5, t5, u5)
            );
        }
    }
    std::array::from_fn(|i| t[i])
}
