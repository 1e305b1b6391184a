//! The three kinds of file of inner-product encryption, which docs/encryption.md lays out.
//!
//! Those of version 1 must open in every release.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::{FileKind, age};
use crate::{
    Refusal,
    error::refuse,
    limits::MAX_VECTOR_LEN,
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES},
};

/// The size of a master key's body, which is the seed of its matrix.
pub const SEED_BYTES: usize = 32;
const MAGIC: &[u8; 10] = b"proverdIPE";
const VERSION: u8 = 1;
const HEADER_BYTES: usize = 32;
/// The header after its magic: the version, the kind, the length and the id.
const FIELD_BYTES: usize = HEADER_BYTES - MAGIC.len();
const CHECKSUM_BYTES: usize = 32;

/// What a file holds, with the byte that says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The seed of the secret matrix.
    MasterKey = 1,
    /// The points of the key for a vector x.
    Key = 2,
    /// The points of the ciphertext of a vector y.
    Ciphertext = 3,
}

/// What all files of one master key have in common.
#[derive(Clone, Copy)]
pub struct Setup {
    /// A random name for the master key.
    pub id: [u8; 16],
    /// The number of entries in each vector.
    pub len: usize,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        [Self::MasterKey, Self::Key, Self::Ciphertext].into_iter().find(|&kind| kind as u8 == byte)
    }

    /// What a refusal calls a file of this kind.
    pub fn input(self) -> &'static str {
        match self {
            Self::MasterKey => "master key",
            Self::Key => "key",
            Self::Ciphertext => "ciphertext",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::MasterKey => "a master key from `ipe setup`",
            Self::Key => "a key from `ipe key`",
            Self::Ciphertext => "a ciphertext from `ipe encrypt`",
        }
    }

    fn file_bytes(self, len: usize) -> usize {
        let body = match self {
            Self::MasterKey => SEED_BYTES,
            Self::Key => (len + 1) * COMPRESSED_G1_BYTES,
            Self::Ciphertext => (len + 1) * COMPRESSED_G2_BYTES,
        };
        HEADER_BYTES + body + CHECKSUM_BYTES
    }
}

/// Names a file that starts as one of these does.
pub fn kind_of(head: &[u8]) -> Option<FileKind> {
    let [_version, kind, ..] = head.strip_prefix(MAGIC)? else { return None };
    Some(FileKind::Other(Kind::from_byte(*kind)?.description()))
}

/// Returns a file: its header, `body`, and a checksum of both.
pub fn write(kind: Kind, setup: Setup, body: &[u8]) -> Zeroizing<Vec<u8>> {
    let len = (setup.len as u32).to_be_bytes();
    let checked = Zeroizing::new([&MAGIC[..], &[VERSION, kind as u8], &len, &setup.id, body].concat());
    let checksum = Sha256::digest(&*checked);
    Zeroizing::new([&checked[..], &checksum].concat())
}

/// Checks a file of the `wanted` kind, and returns its body, which has the size that the header calls for.
pub fn read(file: &[u8], wanted: Kind) -> Result<(Setup, &[u8]), Refusal> {
    let input = wanted.input();
    let Some(fields) = file.strip_prefix(MAGIC) else {
        return Err(foreign_kind(file).instead_of(input, wanted.description()));
    };
    let Some(&[version, kind, l0, l1, l2, l3, id @ ..]) = fields.first_chunk::<FIELD_BYTES>() else {
        refuse!(Truncated, input, "the {input} is truncated: it ends inside its header");
    };
    if version != VERSION {
        refuse!(
            WrongFileKind,
            input,
            "the {input} is damaged, or needs a later proverd: its format has version {version}"
        );
    }
    let len = u32::from_be_bytes([l0, l1, l2, l3]) as usize;
    // A header with an impossible kind or length is left for the checksum to explain.
    let kind = if (1..=MAX_VECTOR_LEN).contains(&len) { Kind::from_byte(kind) } else { None };
    let stated_size = kind.map(|kind| kind.file_bytes(len));
    if let Some(size) = stated_size
        && file.len() < size
    {
        refuse!(Truncated, input, "the {input} is truncated: it has {} of its {size} bytes", file.len());
    }
    let (checked, checksum) = file.split_at(file.len() - CHECKSUM_BYTES);
    let is_intact = bool::from(Sha256::digest(checked)[..].ct_eq(checksum));
    if !is_intact {
        refuse!(Malformed, input, "the {input} was altered or damaged: its checksum is wrong");
    }
    if let Some(kind) = kind
        && kind != wanted
    {
        return Err(FileKind::Other(kind.description()).instead_of(input, wanted.description()));
    }
    if stated_size != Some(file.len()) {
        refuse!(Malformed, input, "the {input} was altered: its header does not fit its contents");
    }
    Ok((Setup { id, len }, &checked[HEADER_BYTES..]))
}

/// Names a file that is none of these.
fn foreign_kind(file: &[u8]) -> FileKind {
    if let Some(kind) = age::kind_of(file) {
        return kind;
    }
    match FileKind::of_head(file) {
        FileKind::PLAIN_TEXT => FileKind::Other("text"),
        other => other,
    }
}
