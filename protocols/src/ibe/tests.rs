//! Round trips, and every way to damage a ciphertext.

use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{
    file::{Lock, Locked, Recipient, new_key},
    *,
};
use crate::{
    Error, Host, Reason, Refusal, Result, bls::SecretKey, limits::MAX_AGE_HEADER_BYTES, points::WhichGroup,
};

const CHUNK: usize = 64 << 10;
const TAG_BYTES: usize = 16;

/// The holder of a master key.
struct Authority {
    host: Host,
    master: SecretKey,
    group: WhichGroup,
}

impl Authority {
    fn new(group: WhichGroup) -> Self {
        Self { host: Host::for_tests(), master: SecretKey::read(&[7; 32], "key").unwrap(), group }
    }

    fn key(&self, name: &str) -> IdentityKey {
        extract(&self.host, &self.master, self.group, &Identity::Named(name.into())).unwrap().0
    }

    fn encrypt(&self, name: &str, message: &[u8]) -> Result<Ciphertext> {
        let public_key = self.master.public_key(&self.host, self.group)?.0;
        Ok(encrypt(&self.host, self.group, &public_key, &Identity::Named(name.into()), message)?.0)
    }

    fn file(&self, name: &str, plaintext: &[u8], is_armored: bool) -> Vec<u8> {
        let file_key = new_key();
        let wrapped = self.encrypt(name, &file_key.to_bytes()).unwrap();
        let lock = Lock { file_key, recipient: Recipient::Named(name.into()), wrapped };
        let mut file = Vec::new();
        lock.encrypt(&self.host.cancel, plaintext, &mut file, is_armored).unwrap();
        file
    }

    fn try_open(&self, key: &IdentityKey, file: &[u8]) -> Result<Vec<u8>, Refusal> {
        let mut plaintext = Vec::new();
        let opened = Locked::open(file).and_then(|locked| {
            let (unlocked, _) = locked.unlock(&self.host, key)?;
            locked.decrypt(&self.host.cancel, &unlocked, &mut plaintext)
        });
        match opened {
            Ok(()) => Ok(plaintext),
            Err(Error::Refused(refusal)) => Err(refusal),
            Err(fault) => panic!("{fault}"),
        }
    }

    /// Returns `None` for a refusal.
    fn open(&self, key: &IdentityKey, file: &[u8]) -> Option<Vec<u8>> {
        self.try_open(key, file).ok()
    }

    fn assert_no_change_passes(&self, key: &IdentityKey, file: &[u8], places: impl Iterator<Item = usize>) {
        let mut rng = StdRng::seed_from_u64(2);
        for place in places {
            let mut altered = file.to_vec();
            altered[place] ^= 1 << rng.gen_range(0..8);
            assert_eq!(self.open(key, &altered), None, "byte {place} was altered");
            assert_eq!(self.open(key, &file[..place]), None, "it was cut at byte {place}");
        }
    }
}

#[test]
fn a_bare_ciphertext_opens_only_whole_and_with_its_own_key() {
    for (group, len) in [(WhichGroup::G1, 32), (WhichGroup::G2, 16)] {
        let authority = Authority::new(group);
        let message = vec![0xab; len];
        let Ciphertext { u, v, w } = authority.encrypt("alice", &message).unwrap();
        let bare = [u, v, w].concat();
        let key = authority.key("alice");
        assert_eq!(authority.open(&key, &bare), Some(message));
        assert_eq!(authority.open(&authority.key("bob"), &bare), None);
        authority.assert_no_change_passes(&key, &bare, 0..bare.len());
    }
}

#[test]
fn a_message_too_short_to_hide_or_too_long_to_mask_is_refused() {
    for len in [0, 15, 33] {
        let result = Authority::new(WhichGroup::G2).encrypt("alice", &vec![1; len]);
        assert!(matches!(result, Err(Error::Refused(Refusal { input: "message", .. }))));
    }
}

#[test]
fn files_of_sizes_around_a_chunk_and_a_line_come_back() {
    let authority = Authority::new(WhichGroup::G2);
    let mut rng = StdRng::seed_from_u64(3);
    let key = authority.key("alice");
    for len in (0..49).chain([CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK]) {
        let plaintext: Vec<u8> = (0..len).map(|_| rng.r#gen()).collect();
        for is_armored in [false, true] {
            let file = authority.file("alice", &plaintext, is_armored);
            assert_eq!(authority.open(&key, &file).as_ref(), Some(&plaintext));
        }
    }
}

#[test]
fn no_byte_of_a_file_can_be_changed_or_cut() {
    let authority = Authority::new(WhichGroup::G2);
    let key = authority.key("alice");
    let binary = authority.file("alice", b"attack at dawn", false);
    authority.assert_no_change_passes(&key, &binary, 0..binary.len());
    let armored = authority.file("alice", b"attack at dawn", true);
    let all_but_line_ends = (0..armored.len()).filter(|&place| armored[place] != b'\n');
    authority.assert_no_change_passes(&key, &armored, all_but_line_ends);
    for file in [binary, armored] {
        assert_eq!(authority.open(&key, &[&file[..], b"x"].concat()), None);
    }
}

#[test]
fn chunks_cannot_be_dropped_or_swapped() {
    let authority = Authority::new(WhichGroup::G2);
    let key = authority.key("alice");
    let file = authority.file("alice", &[0; 3 * CHUNK], false);
    let (start, chunks) = file.split_at(file.len() - 3 * (CHUNK + TAG_BYTES));
    let chunks: Vec<_> = chunks.chunks(CHUNK + TAG_BYTES).collect();
    for order in [&[0, 1, 2][..], &[0, 1], &[0, 2], &[1, 0, 2], &[0, 1, 2, 2]] {
        let file = order.iter().fold(start.to_vec(), |file, &index| [&file, chunks[index]].concat());
        assert_eq!(authority.open(&key, &file).is_some(), order == [0, 1, 2]);
    }
}

/// tlock-js rejects some of the stanzas that the `age` crate would add.
#[test]
fn a_file_has_one_stanza() {
    let file = Authority::new(WhichGroup::G2).file("alice", b"", false);
    let text = String::from_utf8_lossy(&file);
    let (header, _) = text.split_once("\n--- ").unwrap();
    let stanzas: Vec<_> = header.lines().filter(|line| line.starts_with("->")).collect();
    assert_eq!(stanzas, ["-> proverd-ibe YWxpY2U"]);
}

#[test]
fn a_stored_file_still_opens() {
    let key = IdentityKey::read(include_bytes!("../../../tests/fixtures/ibe/alice.key")).unwrap();
    let file = include_bytes!("../../../tests/fixtures/ibe/alice.age");
    assert_eq!(Authority::new(WhichGroup::G2).try_open(&key, file).unwrap(), b"For Alice only.\n");
}

#[test]
fn armor_opens_with_the_white_space_of_mail() {
    let authority = Authority::new(WhichGroup::G2);
    let armored = String::from_utf8(authority.file("alice", b"attack at dawn", true)).unwrap();
    let mailed = format!("\r\n{}", armored.replace('\n', " \r\n\r\n  "));
    assert_eq!(authority.try_open(&authority.key("alice"), mailed.as_bytes()).unwrap(), b"attack at dawn");
}

#[test]
fn damage_is_named() {
    let authority = Authority::new(WhichGroup::G2);
    let key = authority.key("alice");
    let file = authority.file("alice", &[0; CHUNK + 1], false);
    let replaced = |old: &str, new: &str| {
        let place = file.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
        [&file[..place], new.as_bytes(), &file[place + old.len()..]].concat()
    };
    let before_contents = file.len() - (CHUNK + 1 + 2 * TAG_BYTES);
    let long_stanza = format!("\n-> {}\n\n--- ", "x".repeat(MAX_AGE_HEADER_BYTES));
    let many_stanzas = format!("{}\n--- ", "\n-> a\n".repeat(5000));
    for (damaged, reason, cause) in [
        (replaced("/v1", "/v2"), Reason::WrongFileKind, "another version"),
        (replaced("\n", "\r\n"), Reason::Malformed, "line ends were converted"),
        (replaced("-> ", "=> "), Reason::Malformed, "line 2 of its header"),
        (replaced("\n--- ", "\n-> extra\n\n--- "), Reason::Malformed, "header fails authentication"),
        (replaced("\n--- ", &long_stanza), Reason::LimitExceeded, "header is over the limit"),
        (replaced("\n--- ", &many_stanzas), Reason::LimitExceeded, "2048 lines"),
        (replaced("proverd-ibe", "X25519"), Reason::WrongFileKind, "needs age itself"),
        (file[..100].to_vec(), Reason::Truncated, "inside its header"),
        (file[..before_contents - 1].to_vec(), Reason::Truncated, "before its contents"),
        (file[..before_contents].to_vec(), Reason::Truncated, "before its contents"),
        (file[..file.len() - 1].to_vec(), Reason::Malformed, "from byte 65536 on"),
    ] {
        let refusal = authority.try_open(&key, &damaged).unwrap_err();
        assert_eq!(refusal.reason, reason, "{refusal}");
        assert!(refusal.message.contains(cause), "{refusal}");
    }
}
