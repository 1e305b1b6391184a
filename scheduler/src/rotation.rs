//! Matching the witness keys that a daemon is given with what the database holds.

use zeroize::Zeroizing;

use crate::{Error, Result, Store, WitnessKeys};

/// The key of request fingerprints is stored, so that request ids outlive a rotation.
const FINGERPRINT_KEY: &str = "fingerprints";

fn needed_by_jobs() -> Error {
    Error::Config("unfinished jobs have witnesses sealed under another witness key; give that key too".into())
}

/// Calls `visit` with the id and the sealed key of each witness upload that the keys can open.
async fn each_upload(
    store: &Store,
    keys: &WitnessKeys,
    mut visit: impl AsyncFnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut after = String::new();
    loop {
        let page = store.sealed_keys_after(&after).await?;
        for (id, sealed, is_needed) in &page {
            match keys.open(id, sealed) {
                Ok(_) => visit(id, sealed).await?,
                Err(_) if *is_needed => return Err(needed_by_jobs()),
                Err(_) => {}
            }
        }
        let Some((last, ..)) = page.last() else { return Ok(()) };
        after.clone_from(last);
    }
}

/// Fails if the keys are not those of this database. A single daemon may change its key while no job
/// needs the old one; a replica may not, since the others could not open what it sealed.
pub(crate) async fn fingerprint_key(store: &Store, keys: &WitnessKeys) -> Result<Zeroizing<[u8; 32]>> {
    each_upload(store, keys, async |_, _| Ok(())).await?;
    let new = keys.new_sealed_key(FINGERPRINT_KEY)?;
    match keys.open(FINGERPRINT_KEY, &store.secret(FINGERPRINT_KEY, &new).await?) {
        Ok(key) => Ok(key),
        Err(_) if store.is_shared() => {
            let problem = "the other replicas use another witness key; give theirs, or if it is lost run `proverd rotate-witness-key`";
            Err(Error::Config(problem.into()))
        }
        Err(_) => {
            store.replace_secret(FINGERPRINT_KEY, &new).await.and_then(|()| keys.open(FINGERPRINT_KEY, &new))
        }
    }
}

/// Seals all that is stored under the first key. Returns the number of witnesses that were not yet.
pub async fn reseal(store: &Store, keys: &WitnessKeys) -> Result<u64> {
    let mut count = 0;
    let reseal_one = async |id: &str, sealed: &[u8]| {
        if !keys.is_current(id, sealed) {
            store.replace_sealed_key(id, &keys.seal(id, &*keys.open(id, sealed)?)?).await?;
            count += 1;
        }
        Ok(())
    };
    each_upload(store, keys, reseal_one).await?;
    let new = keys.new_sealed_key(FINGERPRINT_KEY)?;
    let kept = keys.open(FINGERPRINT_KEY, &store.secret(FINGERPRINT_KEY, &new).await?);
    store
        .replace_secret(FINGERPRINT_KEY, &kept.map_or(Ok(new), |key| keys.seal(FINGERPRINT_KEY, &key))?)
        .await?;
    store.purge_log().await?;
    Ok(count)
}
