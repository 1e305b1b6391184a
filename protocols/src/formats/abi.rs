//! The arguments of a call to a contract, in Solidity's ABI.

use crate::{
    Refusal, Word,
    error::{refusal, refuse},
    zkvm::SELECTOR_BYTES,
};

const WORD_BYTES: usize = size_of::<Word>();

/// A call, which may lack its selector.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The start of the digest of the function's signature.
    pub selector: Option<[u8; SELECTOR_BYTES]>,
    /// Words, and perhaps some bytes after them that no argument has.
    pub arguments: &'a [u8],
}

/// The number in a word, if it is small enough to be an offset or a length.
fn small_number(word: &Word) -> Option<usize> {
    let (high, low) = word.split_last_chunk()?;
    high.iter().all(|&byte| byte == 0).then_some(u32::from_be_bytes(*low) as usize)
}

fn truncated(name: &str) -> Refusal {
    refusal!(Truncated, "calldata", "the calldata is truncated, or is another call: it lacks {name}")
}

impl<'a> Call<'a> {
    /// Splits off the selector, if the length shows one.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let (selector, arguments) = bytes.split_at(bytes.len() % WORD_BYTES);
        if !selector.is_empty() && selector.len() != SELECTOR_BYTES {
            refuse!(
                Truncated,
                "calldata",
                "the calldata is truncated: it should be words of 32 bytes, perhaps after a selector of 4"
            );
        }
        Ok(Self { selector: selector.try_into().ok(), arguments })
    }

    /// The argument at this position, which is one word. A refusal calls it `name`.
    pub fn word(self, position: usize, name: &str) -> Result<Word, Refusal> {
        let (words, _) = self.arguments.as_chunks();
        words.get(position).copied().ok_or_else(|| truncated(name))
    }

    /// The offset that stands at this position, if one does. A proof's coordinate is never so small.
    pub fn offset(self, position: usize) -> Option<usize> {
        let offset = small_number(&self.word(position, "").ok()?)?;
        (offset > 0 && offset.is_multiple_of(WORD_BYTES)).then_some(offset)
    }

    /// The argument at this position, whose type is `bytes`.
    pub fn bytes(self, position: usize, name: &str) -> Result<&'a [u8], Refusal> {
        self.list(position, 1).ok_or_else(|| truncated(name))
    }

    /// The argument at this position, whose type is `uint256[]`.
    pub fn words(self, position: usize, name: &str) -> Result<&'a [u8], Refusal> {
        self.list(position, WORD_BYTES).ok_or_else(|| truncated(name))
    }

    fn list(self, position: usize, item_bytes: usize) -> Option<&'a [u8]> {
        let (count, items) = self.arguments.get(self.offset(position)?..)?.split_first_chunk()?;
        items.get(..small_number(count)?.checked_mul(item_bytes)?)
    }
}
