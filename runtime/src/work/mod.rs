//! What a runtime can do. Each module adds the methods for one subject to [`crate::Runtime`].

pub(crate) mod blobs;
mod committing;
pub(crate) mod computing;
pub(crate) mod encrypting;
pub(crate) mod generating;
mod keys;
pub(crate) mod openings;
pub(crate) mod proving;
pub(crate) mod signatures;
mod validating;
pub(crate) mod verifying;
mod witnesses;
