//! The gRPC services, and the JSON calls beside them. They check requests, and turn problems into statuses at the edge.
//!
//! [`Service`] implements every service of the API, each in the module of its name. A handler gets a
//! `Context` for its caller, and the other modules add the methods that it calls to that type.

// What all handlers use.
mod context;
mod heartbeat;
mod inbox;
mod plain_body;
mod rpc;
mod state;

// The work behind the calls.
mod audit;
mod committing;
mod computing;
mod declared;
mod earlier_keys;
mod executor;
mod job_list;
mod job_spec;
mod registration;
mod replacement;
mod submission;
mod uploads;
mod validation;

// The services.
mod circuits;
mod devices;
mod jobs;
mod json;
mod pairings;
mod prover;
mod verifier;

pub use context::{Author, Caller, Service};
pub(crate) use executor::record_endings_by_queue;
pub use inbox::{Inbox, UnreadStreams};
pub use json::JsonCall;
pub use state::State;
