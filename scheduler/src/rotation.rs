//! Matching the witness keys that a daemon is given with what the database holds.

use zeroize::Zeroizing;

use crate::{Error, Failure, Result, Store, WitnessKeys};

/// The key of request fingerprints is stored, so that request ids outlive a rotation.
const FINGERPRINT_KEY: &str = "fingerprints";

/// Calls `visit` with the id and the sealed key of each witness upload, and whether an unfinished job needs it.
async fn each_upload(
    store: &Store,
    mut visit: impl AsyncFnMut(&str, &[u8], bool) -> Result<()>,
) -> Result<()> {
    let mut after = String::new();
    loop {
        let page = store.sealed_keys_after(&after).await?;
        for (id, sealed, is_needed) in &page {
            visit(id, sealed, *is_needed).await?;
        }
        let Some((last, ..)) = page.last() else { return Ok(()) };
        after.clone_from(last);
    }
}

/// The witness uploads that unfinished jobs need, and that none of the keys opens.
async fn unreadable_witnesses(store: &Store, keys: &WitnessKeys) -> Result<Vec<String>> {
    let mut unreadable = Vec::new();
    let note = async |id: &str, sealed: &[u8], is_needed: bool| {
        if is_needed && keys.open(id, sealed).is_err() {
            unreadable.push(id.to_owned());
        }
        Ok(())
    };
    each_upload(store, note).await?;
    Ok(unreadable)
}

async fn require_readable(store: &Store, keys: &WitnessKeys) -> Result<()> {
    match unreadable_witnesses(store, keys).await?.len() {
        0 => Ok(()),
        count => Err(Error::Config(format!(
            "unfinished jobs ({count}) have witnesses sealed under another witness key; give that key too, or if it \
             is lost, fail just those jobs with `proverd rotate-witness-key --fail-unreadable-jobs`"
        ))),
    }
}

/// For a witness key that is lost: fails the jobs whose witnesses none of the keys opens, and returns their ids.
pub async fn fail_unreadable_jobs(store: &Store, keys: &WitnessKeys) -> Result<Vec<String>> {
    let mut failed = Vec::new();
    for witness in unreadable_witnesses(store, keys).await? {
        let job = store.fail_job_of_witness(&witness, Failure::witness_key_lost()).await?;
        failed.extend(job.map(|job| job.given.id));
    }
    Ok(failed)
}

/// Fails if the keys are not those of this database. A single daemon may change its key while no job
/// needs the old one; a replica may not, since the others could not open what it sealed.
pub(crate) async fn fingerprint_key(store: &Store, keys: &WitnessKeys) -> Result<Zeroizing<[u8; 32]>> {
    require_readable(store, keys).await?;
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
    require_readable(store, keys).await?;
    let mut count = 0;
    let reseal_one = async |id: &str, sealed: &[u8], _| {
        if !keys.is_current(id, sealed)
            && let Ok(key) = keys.open(id, sealed)
        {
            store.replace_sealed_key(id, &keys.seal(id, &key)?).await?;
            count += 1;
        }
        Ok(())
    };
    each_upload(store, reseal_one).await?;
    let new = keys.new_sealed_key(FINGERPRINT_KEY)?;
    let kept = keys.open(FINGERPRINT_KEY, &store.secret(FINGERPRINT_KEY, &new).await?);
    store
        .replace_secret(FINGERPRINT_KEY, &kept.map_or(Ok(new), |key| keys.seal(FINGERPRINT_KEY, &key))?)
        .await?;
    store.purge_log().await?;
    Ok(count)
}
