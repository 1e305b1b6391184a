//! A KZG setup is refused, or survives an export and gives openings that verify.

#![no_main]

use std::sync::Arc;

use proverd_fuzz::*;
use proverd_protocols::{
    Format, KeyHeader, KeySources,
    formats::eip4844,
    kzg::{Committer, SCALAR_BYTES, Setup},
};

/// What is read must survive an export, and a setup that loads must give openings that verify.
fn try_setup(data: Vec<u8>) -> Option<()> {
    let setup = Arc::new(unless_refused(eip4844::read(&data).and_then(Setup::new))?);
    let exported = eip4844::to_text(setup.compressed()).into_bytes();
    assert_eq!(&eip4844::read(&exported).unwrap(), setup.compressed());
    let sources = KeySources { format: Format::Eip4844, ..snarkjs_key(&data) };
    let Ok(KeyHeader::Setup(info)) = KeyHeader::read(&sources) else { panic!("an open setup has a header") };
    let committer = unless_refused(Committer::load(&HOST, setup))?;
    let blob: Vec<_> =
        (0..SCALAR_BYTES * info.domain_size as usize).map(|index| (index % 101) as u8).collect();
    committer.open(&HOST, &blob, None, None).unwrap();
    unless_refused(committer.validate(&HOST))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    try_setup(data.to_vec());
});
