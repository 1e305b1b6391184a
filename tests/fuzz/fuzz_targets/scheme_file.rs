//! The keys and ciphertexts of BLS, IBE and IPE are refused, or give the known plaintext.

#![no_main]

use proverd_fuzz::*;
use proverd_protocols::{
    bls::SecretKey,
    formats::{drand::Chain, integers},
    ibe::{IdentityKey, file::Locked},
    ipe::{self, MasterKey},
};

const IBE_KEY: &[u8] = include_bytes!("../../fixtures/ibe/alice.key");
const AGE_FILE: &[u8] = include_bytes!("../../fixtures/ibe/alice.age");
const IPE_KEY: &[u8] = include_bytes!("../../fixtures/ipe/x.key");
const IPE_CIPHERTEXT: &[u8] = include_bytes!("../../fixtures/ipe/y.ciphertext");

fn open(key: &[u8], file: &[u8]) -> Option<Vec<u8>> {
    let key = IdentityKey::read(key).ok()?;
    let locked = unless_refused(Locked::open(file))?;
    let (unlocked, _) = unless_refused(locked.unlock(&HOST, &key))?;
    let mut plaintext = Vec::new();
    unless_refused(locked.decrypt(&HOST.cancel, &unlocked, &mut plaintext)).map(|()| plaintext)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(key) = SecretKey::read(data, "key") {
        assert_eq!(SecretKey::read(&key.to_file(), "key").unwrap().to_file(), key.to_file());
    }
    if let Ok(master) = MasterKey::read(data) {
        assert_eq!(*master.to_file(), data);
    }
    if let Ok(vector) = integers::read(data) {
        assert_eq!(integers::read(format!("{:?}", *vector).as_bytes()).unwrap(), vector);
    }
    let _ = Chain::read(data).map(|chain| chain?.require_future(u64::MAX).err());
    for plaintext in [open(IBE_KEY, data), open(data, AGE_FILE)].into_iter().flatten() {
        assert_eq!(plaintext, b"For Alice only.\n");
    }
    for (key, ciphertext) in [(data, IPE_CIPHERTEXT), (IPE_KEY, data)] {
        if let Some((product, _)) = unless_refused(ipe::decrypt(&HOST, key, ciphertext, 2000)) {
            assert_eq!(product, -1159);
        }
    }
});
