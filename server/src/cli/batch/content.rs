//! What the lines of a batch hold.

use proverd_protocols::limits::{MAX_INPUT_JSON_BYTES, MAX_LINE_BYTES};

/// The kind of item on each line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Proofs or receipts.
    Proofs,
    /// Signatures, openings or cells.
    Claims,
    /// The inputs of proofs to be made.
    Inputs,
}

impl Content {
    /// The length of the longest line.
    pub(super) fn max_line_bytes(self) -> u64 {
        match self {
            Self::Proofs | Self::Claims => MAX_LINE_BYTES,
            Self::Inputs => MAX_INPUT_JSON_BYTES,
        }
    }

    /// Says what to do with a file that holds one such item, over several lines.
    pub(super) fn advice_for_one_item(self) -> &'static str {
        match self {
            Self::Proofs => "A lone receipt goes to `verify --receipt`",
            Self::Claims => "A lone object must be on one line too",
            Self::Inputs => "A lone input.json goes to `prove`",
        }
    }
}
