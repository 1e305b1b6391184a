//! Matching the witness keys that a daemon is given with what the database holds.

use super::sealing::{Key, WitnessKeys};
use crate::{
    error::{Error, Result},
    ids::{JobId, UploadId},
    store::{Failure, SealedKey, Store},
};

/// The name of the key of request fingerprints. That key is stored, so that request ids outlive a rotation.
const FINGERPRINT_KEY: &str = "fingerprints";

/// Calls `visit` with the sealed key of each witness upload.
async fn each_sealed_key(store: &Store, mut visit: impl AsyncFnMut(&SealedKey) -> Result<()>) -> Result<()> {
    let mut after = UploadId::default();
    loop {
        let page = store.sealed_keys_after(&after).await?;
        for key in &page {
            visit(key).await?;
        }
        let Some(last) = page.last() else { return Ok(()) };
        after.clone_from(&last.upload_id);
    }
}

/// The witness uploads that unfinished jobs need, and that none of the keys opens.
async fn unreadable_witnesses(store: &Store, keys: &WitnessKeys) -> Result<Vec<UploadId>> {
    let mut unreadable = Vec::new();
    let note = async |stored: &SealedKey| {
        if stored.is_needed && keys.open(&stored.upload_id, &stored.sealed).is_err() {
            unreadable.push(stored.upload_id.clone());
        }
        Ok(())
    };
    each_sealed_key(store, note).await?;
    Ok(unreadable)
}

async fn require_readable(store: &Store, keys: &WitnessKeys) -> Result<()> {
    let count = unreadable_witnesses(store, keys).await?.len();
    if count > 0 {
        return Err(Error::Config(format!(
            "unfinished jobs ({count}) have witnesses sealed under another witness key; give that key too, or if it \
             is lost, fail just those jobs with `proverd rotate-witness-key --fail-unreadable-jobs`"
        )));
    }
    Ok(())
}

/// Fails the jobs whose witnesses none of the keys opens, and returns their ids. It is for a witness key that
/// is lost.
pub async fn fail_unreadable_jobs(store: &Store, keys: &WitnessKeys) -> Result<Vec<JobId>> {
    let mut failed = Vec::new();
    for witness in unreadable_witnesses(store, keys).await? {
        let job = store.fail_job_of_witness(&witness, Failure::witness_key_lost()).await?;
        failed.extend(job.map(|job| job.given.id));
    }
    Ok(failed)
}

/// Opens the key of request fingerprints, which is made if there is none.
///
/// Fails if the witness keys are not those of this database. A single daemon may change its key while no job
/// needs the old one; a replica may not, since the others could not open what it sealed.
pub(super) async fn fingerprint_key(store: &Store, keys: &WitnessKeys) -> Result<Key> {
    require_readable(store, keys).await?;
    let new = keys.new_sealed_key(FINGERPRINT_KEY)?;
    let stored = store.secret_or_insert(FINGERPRINT_KEY, &new).await?;
    match keys.open(FINGERPRINT_KEY, &stored) {
        Ok(key) => Ok(key),
        Err(_) if store.is_shared() => {
            let problem = "the other replicas use another witness key; give theirs, or if it is lost run `proverd rotate-witness-key`";
            Err(Error::Config(problem.into()))
        }
        Err(_) => {
            store.replace_secret(FINGERPRINT_KEY, &new).await?;
            keys.open(FINGERPRINT_KEY, &new)
        }
    }
}

/// Seals all that is stored under the first key. Returns the number of witnesses that were under another.
pub async fn reseal(store: &Store, keys: &WitnessKeys) -> Result<u64> {
    require_readable(store, keys).await?;
    let mut count = 0;
    let reseal_one = async |stored: &SealedKey| {
        let SealedKey { upload_id: id, sealed, .. } = stored;
        if !keys.is_current(id, sealed)
            && let Ok(key) = keys.open(id, sealed)
        {
            let resealed = keys.seal(id, &key)?;
            store.replace_sealed_key(id, &resealed).await?;
            count += 1;
        }
        Ok(())
    };
    each_sealed_key(store, reseal_one).await?;
    let new = keys.new_sealed_key(FINGERPRINT_KEY)?;
    let stored = store.secret_or_insert(FINGERPRINT_KEY, &new).await?;
    let resealed = match keys.open(FINGERPRINT_KEY, &stored) {
        Ok(key) => keys.seal(FINGERPRINT_KEY, &key)?,
        // The witness key that sealed it is lost.
        Err(_) => new,
    };
    store.replace_secret(FINGERPRINT_KEY, &resealed).await?;
    store.purge_log().await?;
    Ok(count)
}
