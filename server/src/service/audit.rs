//! The log's record of who has changed a circuit.

use proverd_proto::v1;
use proverd_scheduler::{CircuitName, CircuitRecord};

use super::context::{Author, Context};
use crate::convert;

impl Context {
    /// Logs a change to a circuit, with the key that it concerns.
    pub(super) fn log_change(&self, change: &'static str, circuit: &CircuitName, key_sha256: Option<&str>) {
        let by = match &self.author {
            Author::Token(id) => format!("token {}", id.as_str()),
            Author::AdminToken => "the admin token".into(),
            Author::Anyone => "a caller with no token".into(),
            Author::Daemon => "the config file".into(),
        };
        tracing::info!(
            tenant = self.tenant.as_str(),
            circuit = circuit.as_str(),
            key = key_sha256,
            by,
            peer = self.peer.map(|address| address.to_string()),
            "{change}"
        );
    }

    /// Logs that a name has been bound to the files of a record.
    pub(super) fn log_binding(&self, change: &'static str, record: &CircuitRecord) {
        let circuit: v1::Circuit = convert::decode_record(&record.message).unwrap_or_default();
        self.log_change(change, &record.name, Some(&circuit.files.unwrap_or_default().key_sha256));
    }
}
