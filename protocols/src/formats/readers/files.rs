//! Fetching the files that several readers take whole.

use std::sync::Arc;

use proverd_algebra::PairingCurve;
use proverd_engine::{Scalars, Vector};

use crate::{
    Host, KeyInfo, Phase, Result, Source,
    error::refuse,
    formats::{text, wtns},
    limits::MAX_KEY_JSON_BYTES,
};

/// The text of a `verification_key.json`.
pub(super) fn json_key(key: &dyn Source) -> Result<String> {
    // One byte more shows that a file is over the limit.
    let bytes = key.head(MAX_KEY_JSON_BYTES + 1)?;
    Ok(text::decode(&bytes, "key", MAX_KEY_JSON_BYTES)?)
}

/// The bytes of a verifying key of gnark's.
pub(super) fn gnark_key(key: &dyn Source) -> Result<Vec<u8>> {
    if key.size() > MAX_KEY_JSON_BYTES {
        refuse!(
            LimitExceeded,
            "key",
            "the key is over the limit of {MAX_KEY_JSON_BYTES} bytes for a verifying key"
        );
    }
    Ok(key.head(MAX_KEY_JSON_BYTES)?)
}

/// The values of a `.wtns` file. It takes the file, so that its memory is free before the proof starts.
pub(super) fn read_witness<E: PairingCurve>(
    host: &Host,
    key: &KeyInfo,
    file: Arc<dyn Source>,
) -> Result<Vector<E, Scalars>> {
    let _phase = host.enter(Phase::Witness);
    let values = wtns::read::<E>(host, &*file, key)?;
    Ok(Vector::new(values))
}
