//! Lanes of 32-bit limbs, for CPUs that multiply vectors 32 bits at a time: eight with AVX2, sixteen with AVX-512.
//!
//! An element of N words takes L limbs of BITS bits: nine of 29 for 256 bits, and thirteen of 30 for
//! 384. Sums work on all lanes at once, and a [`product`] on half of them at a time.
//!
//! Between operations every limb is below 2^BITS, except in a lazy value, where it is below 3·2^BITS.
#![allow(unsafe_code)]

/// Repeats `$body` for each limb `$i` below `$count` (at most 13), as `unrolled!` does.
macro_rules! each_limb {
    ($i:ident < $count:expr => $body:block) => {
        unrolled!($i, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12)
    };
}

// `vector` comes first, since the backends use its macros.
#[macro_use]
mod vector;
mod avx2;
mod avx512;
mod backend;
mod columns;
mod element;
mod operators;
mod product;
mod reduce;
mod twiddle;

/// The backend for CPUs with AVX2.
pub type Avx2 = backend::OnVectors<std::arch::x86_64::__m256i>;
/// The backend for CPUs with AVX-512F.
pub type Avx512 = backend::OnVectors<std::arch::x86_64::__m512i>;
