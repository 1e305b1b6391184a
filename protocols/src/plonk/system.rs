//! PLONK as a [`ProofSystem`].

use proverd_algebra::Bn254;

use super::{
    key::ProvingKey,
    proof::{EVALUATION_NAMES, POINT_NAMES},
};
use crate::{
    CalldataLayout, Host, KeySizes, ProofArguments, ProofEncoding, ProofSystem, Proving, Result,
    key_sizes::{FIXED_BYTES, SCALAR_BYTES},
    limits::MAX_LOG_PLONK_DOMAIN,
};

/// The description of PLONK.
pub(crate) struct Plonk;

impl ProofSystem for Plonk {
    fn name(&self) -> &'static str {
        "plonk"
    }

    fn title(&self) -> &'static str {
        "PLONK"
    }

    fn has_dialects(&self) -> bool {
        true
    }

    fn calldata(&self) -> Option<CalldataLayout> {
        let proof_words = 2 * POINT_NAMES.len() + EVALUATION_NAMES.len();
        Some(CalldataLayout { proof_words, arguments: ProofArguments::OneArray })
    }

    fn proving(&self) -> Option<&'static dyn Proving> {
        Some(&Self)
    }
}

impl Proving for Plonk {
    fn has_encoding(&self, encoding: ProofEncoding) -> bool {
        matches!(encoding, ProofEncoding::Snarkjs | ProofEncoding::Evm)
    }

    fn extra_rows(&self) -> u32 {
        0
    }

    fn row_limit(&self) -> Option<u32> {
        Some(1 << MAX_LOG_PLONK_DOMAIN)
    }

    fn resident_bytes(&self, sizes: &KeySizes) -> u64 {
        // Eight polynomials, five vectors at 4n points, and four at 3n.
        let scalars_per_row = 8 + 5 * 4 + 4 * 3;
        // Those of 4n points, in both directions.
        let twiddle_bytes = 4 * 2 * 40;
        let wiring_bytes = 12;
        let bytes_per_row = sizes.g1_bytes() + scalars_per_row * SCALAR_BYTES + twiddle_bytes + wiring_bytes;
        let addition_bytes = sizes.coefficients * 40;
        sizes.rows * bytes_per_row + addition_bytes + FIXED_BYTES
    }

    /// The quotient has eight vectors at 3n points, beside the proof's own polynomials.
    fn proving_bytes(&self, sizes: &KeySizes) -> u64 {
        sizes.rows * (8 * 3 + 8) * SCALAR_BYTES
    }

    fn work_size(&self, sizes: &KeySizes) -> u64 {
        5 * sizes.rows
    }

    fn has_matrices(&self) -> bool {
        false
    }

    fn scans_rows(&self) -> bool {
        true
    }

    fn has_witness_msms(&self) -> bool {
        false
    }

    fn rehearse(&self, host: &Host, rows: u32, wires: u32) -> Result<()> {
        ProvingKey::<Bn254>::blank(host, rows, wires)?.rehearse(host)
    }
}
