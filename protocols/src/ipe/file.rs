//! The three kinds of file, which docs/encryption.md lays out. Those of version 1 must open in every release.

use proverd_engine::{InG1, InG2};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::basis::SEED_BYTES;
use crate::{
    Refusal,
    bls::side::Side,
    error::refuse,
    formats::{FileKind, key_file},
    limits::MAX_VECTOR_LEN,
};

const MAGIC: &[u8; 10] = b"proverdIPE";
const VERSION: u8 = 1;
const HEADER_BYTES: usize = 32;
const CHECKSUM_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    MasterKey = 1,
    Key = 2,
    Ciphertext = 3,
}

/// What all files of one master key have in common.
#[derive(Clone, Copy)]
pub struct Setup {
    pub id: [u8; 16],
    pub len: usize,
}

impl Kind {
    fn of(byte: u8) -> Option<Self> {
        [Self::MasterKey, Self::Key, Self::Ciphertext].into_iter().find(|&kind| kind as u8 == byte)
    }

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
            Self::Key => (len + 1) * InG1::BYTES,
            Self::Ciphertext => (len + 1) * InG2::BYTES,
        };
        HEADER_BYTES + body + CHECKSUM_BYTES
    }
}

/// What a file is, if it starts as one of these does.
pub fn describe(head: &[u8]) -> Option<&'static str> {
    Kind::of(*head.strip_prefix(MAGIC)?.get(1)?).map(Kind::description)
}

pub fn write(kind: Kind, setup: Setup, body: &[u8]) -> Zeroizing<Vec<u8>> {
    let len = (setup.len as u32).to_be_bytes();
    let checked = Zeroizing::new([&MAGIC[..], &[VERSION, kind as u8], &len, &setup.id, body].concat());
    [&checked[..], &Sha256::digest(&*checked)].concat().into()
}

/// The body has the size that its kind and length call for.
pub fn read(file: &[u8], wanted: Kind) -> Result<(Setup, &[u8]), Refusal> {
    let input = wanted.input();
    let Some(fields) = file.strip_prefix(MAGIC) else {
        let found = key_file::misplaced(file).unwrap_or_else(|| match FileKind::of_head(file) {
            FileKind::PLAIN_TEXT => FileKind::Other("text"),
            other => other,
        });
        return Err(found.instead_of(input, wanted.description()));
    };
    let Some(&[version, kind, l0, l1, l2, l3, id @ ..]) = fields.first_chunk::<22>() else {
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
    let kind = Kind::of(kind).filter(|_| (1..=MAX_VECTOR_LEN).contains(&len));
    let (checked, checksum) = file.split_at(file.len() - CHECKSUM_BYTES);
    let is_intact = bool::from(Sha256::digest(checked)[..].ct_eq(checksum));
    match kind.map(|kind| (kind, kind.file_bytes(len))) {
        Some((_, size)) if file.len() < size => {
            refuse!(Truncated, input, "the {input} is truncated: it has {} of its {size} bytes", file.len())
        }
        _ if !is_intact => {
            refuse!(Malformed, input, "the {input} was altered or damaged: its checksum is wrong")
        }
        Some((kind, _)) if kind != wanted => {
            Err(FileKind::Other(kind.description()).instead_of(input, wanted.description()))
        }
        Some((_, size)) if file.len() == size => Ok((Setup { id, len }, &checked[HEADER_BYTES..])),
        _ => refuse!(Malformed, input, "the {input} was altered: its header does not fit its contents"),
    }
}
