//! Function-hiding inner-product encryption on BLS12-381 (Kim, Lewi, Mandal, Montgomery, Roy and Wu, SCN 2018).
//!
//! The master key is an invertible matrix B, with B* = det B·(B⁻¹)ᵀ. For random α and β,
//!
//! the key of x is (K1, K2) = (α·det B·g1, α·x·B·g1), and the ciphertext of y is (C1, C2) = (β·g2, β·y·B*·g2).
//!
//! As B·B*ᵀ = det B·I, the product of the e(K2ᵢ, C2ᵢ) is e(K1, C1) to the power ⟨x, y⟩.

mod basis;
mod decrypt;
mod logarithm;
mod master_key;
#[cfg(test)]
mod tests;

pub use self::{decrypt::decrypt, master_key::MasterKey};
