//! The payload: a nonce, then chunks under ChaCha20-Poly1305 that each know their place and whether they are last.

use std::io::{BufRead, Read, Write};

use chacha20poly1305::{
    ChaCha20Poly1305, Nonce,
    aead::{AeadInOut, KeyInit},
};
use proverd_engine::Cancel;
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

use super::{INPUT, derive_key, failure};
use crate::{Result, error::refuse};

const SALT_BYTES: usize = 16;
const CHUNK_BYTES: usize = 64 << 10;
const TAG_BYTES: usize = 16;

fn cipher(file_key: &[u8], salt: &[u8]) -> ChaCha20Poly1305 {
    ChaCha20Poly1305::new((&*derive_key(file_key, salt, "payload")).into())
}

fn nonce(index: u64, is_last: bool) -> Nonce {
    let mut nonce = [0; 12];
    nonce[3..11].copy_from_slice(&index.to_be_bytes());
    nonce[11] = is_last.into();
    nonce.into()
}

/// Reads up to `len` bytes, and says whether the source has ended.
fn refill(chunk: &mut Vec<u8>, source: &mut impl BufRead, len: usize) -> Result<bool> {
    chunk.clear();
    source.take(len as u64).read_to_end(chunk).map_err(failure)?;
    Ok(chunk.len() < len || source.fill_buf().map_err(failure)?.is_empty())
}

pub fn seal(cancel: &Cancel, file_key: &[u8], mut source: impl BufRead, out: &mut dyn Write) -> Result<()> {
    let (mut salt, mut chunk) =
        ([0; SALT_BYTES], Zeroizing::new(Vec::with_capacity(CHUNK_BYTES + TAG_BYTES)));
    OsRng.fill_bytes(&mut salt);
    out.write_all(&salt)?;
    let cipher = cipher(file_key, &salt);
    for index in 0.. {
        cancel.check()?;
        let is_last = refill(&mut chunk, &mut source, CHUNK_BYTES)?;
        cipher.encrypt_in_place(&nonce(index, is_last), &[], &mut *chunk).expect("a chunk is short enough");
        out.write_all(&chunk)?;
        if is_last {
            break;
        }
    }
    Ok(())
}

pub fn open(cancel: &Cancel, file_key: &[u8], mut source: impl BufRead, out: &mut dyn Write) -> Result<()> {
    let mut chunk = Zeroizing::new(Vec::with_capacity(CHUNK_BYTES + TAG_BYTES));
    if refill(&mut chunk, &mut source, SALT_BYTES)? {
        refuse!(Truncated, INPUT, "the ciphertext is truncated: it ends before its contents");
    }
    let cipher = cipher(file_key, &chunk);
    for index in 0.. {
        cancel.check()?;
        let is_last = refill(&mut chunk, &mut source, CHUNK_BYTES + TAG_BYTES)?;
        let is_authentic = cipher.decrypt_in_place(&nonce(index, is_last), &[], &mut *chunk).is_ok();
        if !is_authentic || chunk.is_empty() && index > 0 {
            refuse!(
                Malformed,
                INPUT,
                "the ciphertext was altered, damaged or cut short: its contents fail authentication from byte {} on",
                index * CHUNK_BYTES as u64
            );
        }
        out.write_all(&chunk)?;
        if is_last {
            break;
        }
    }
    Ok(())
}
