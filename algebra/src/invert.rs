//! Variable-time modular inversion by division steps (Bernstein and Yang, "Fast constant-time gcd
//! computation and modular inversion", 2019).
//!
//! Every batch of affine additions pays for one inversion, so its cost sets how small a batch can
//! be. Sixty-two steps are decided from the low words alone and then applied to the long numbers
//! as one 2×2 matrix.

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

/// The division steps in one round, and the bits in one limb of a [`Long`].
const STEPS: u32 = 62;
const MASK: u64 = (1 << STEPS) - 1;
const MAX_LIMBS: usize = 7;

/// A signed integer in base 2^62. Only the top limb in use carries a sign.
type Long = [i64; MAX_LIMBS];

/// The inverse of `value`, or zero for zero.
pub(crate) fn invert_vartime<P: MontConfig<N>, const N: usize>(
    value: &Fp<MontBackend<P, N>, N>,
) -> Fp<MontBackend<P, N>, N> {
    const { assert!(N < MAX_LIMBS) };
    let modulus = split(&P::MODULUS.0);
    // Invariant: f·R² ≡ d·value and g·R² ≡ e·value. When f = ±1, ±d is the inverse in Montgomery form.
    let mut f = modulus;
    let mut g = split(&value.0.0);
    let mut d = [0; MAX_LIMBS];
    let mut e = split(&P::R2.0);
    let mut eta = -1;
    while g[..=N].iter().any(|limb| *limb != 0) {
        let [top, bottom] = division_steps(&mut eta, f[0] as u64, g[0] as u64);
        (f, g) = (combine::<N>(top, &f, &g, 0, &modulus), combine::<N>(bottom, &f, &g, 0, &modulus));
        (d, e) = (
            combine_modular::<P, N>(top, &d, &e, &modulus),
            combine_modular::<P, N>(bottom, &d, &e, &modulus),
        );
    }
    if f[N] < 0 {
        d = add_signed::<N>(&[0; MAX_LIMBS], -1, &d);
    }
    while d[N] >= 0 {
        d = add_signed::<N>(&d, -1, &modulus);
    }
    while d[N] < 0 {
        d = add_signed::<N>(&d, 1, &modulus);
    }
    Fp::new_unchecked(BigInt(std::array::from_fn(|i| {
        (d[i] as u64) >> (2 * i) | (d[i + 1] as u64) << (62 - 2 * i)
    })))
}

/// An integer of 64-bit words in base 2^62.
fn split<const N: usize>(words: &[u64; N]) -> Long {
    let word = |i: usize| u128::from(words.get(i).copied().unwrap_or(0));
    std::array::from_fn(|i| {
        let index = 62 * i / 64;
        let shift = 62 * i % 64;
        (((word(index) | word(index + 1) << 64) >> shift) as u64 & MASK) as i64
    })
}

/// The matrix of the next 62 steps, scaled by 2^62.
#[inline(always)]
fn division_steps(eta: &mut i64, mut f: u64, mut g: u64) -> [[i64; 2]; 2] {
    let mut top = [1u64, 0];
    let mut bottom = [0u64, 1];
    let mut steps_left = STEPS;
    loop {
        let halvings = (g | 1 << steps_left).trailing_zeros();
        g >>= halvings;
        top = [top[0] << halvings, top[1] << halvings];
        *eta -= i64::from(halvings);
        steps_left -= halvings;
        if steps_left == 0 {
            return [[top[0] as i64, top[1] as i64], [bottom[0] as i64, bottom[1] as i64]];
        }
        if *eta < 0 {
            *eta = -*eta;
            (f, g) = (g, f.wrapping_neg());
            (top, bottom) = (bottom, [top[0].wrapping_neg(), top[1].wrapping_neg()]);
        }
        // No swap can fall in the next eta + 1 steps, so up to six bits of g are cleared at once:
        // f·(f² − 2) is −1/f modulo 64.
        let bits = (*eta + 1).min(i64::from(steps_left)).min(6);
        let multiple = g.wrapping_mul(f).wrapping_mul(f.wrapping_mul(f).wrapping_sub(2)) & ((1 << bits) - 1);
        g = g.wrapping_add(f.wrapping_mul(multiple));
        bottom[0] = bottom[0].wrapping_add(top[0].wrapping_mul(multiple));
        bottom[1] = bottom[1].wrapping_add(top[1].wrapping_mul(multiple));
    }
}

/// (row[0]·a + row[1]·b + multiple·modulus) / 2^62, which must be exact.
#[inline(always)]
fn combine<const N: usize>(row: [i64; 2], a: &Long, b: &Long, multiple: i64, modulus: &Long) -> Long {
    let wide = |x: i64, y: i64| i128::from(x) * i128::from(y);
    let column = |i: usize| wide(row[0], a[i]) + wide(row[1], b[i]) + wide(multiple, modulus[i]);
    let mut result = [0; MAX_LIMBS];
    let mut carry = column(0);
    debug_assert_eq!(carry as u64 & MASK, 0);
    for i in 1..=N {
        carry = (carry >> STEPS) + column(i);
        result[i - 1] = (carry as u64 & MASK) as i64;
    }
    result[N] = (carry >> STEPS) as i64;
    result
}

/// (row[0]·a + row[1]·b) / 2^62, modulo p.
///
/// A multiple of the modulus makes the division exact. It adds less than p to the magnitude in each of at most 18
/// rounds, and the top limb has 50 bits to spare.
#[inline(always)]
fn combine_modular<P: MontConfig<N>, const N: usize>(
    row: [i64; 2],
    a: &Long,
    b: &Long,
    modulus: &Long,
) -> Long {
    let low = row[0].wrapping_mul(a[0]).wrapping_add(row[1].wrapping_mul(b[0])) as u64;
    combine::<N>(row, a, b, (low.wrapping_mul(P::INV) & MASK) as i64, modulus)
}

/// a + sign·b, where the sign is 1 or −1.
fn add_signed<const N: usize>(a: &Long, sign: i64, b: &Long) -> Long {
    let mut sum = [0; MAX_LIMBS];
    let mut carry = 0;
    for i in 0..N {
        carry += a[i] + sign * b[i];
        sum[i] = carry & MASK as i64;
        carry >>= STEPS;
    }
    sum[N] = carry + a[N] + sign * b[N];
    sum
}
