//! The command line's use of `proverd-client`: its flags, its files and its progress bars.

mod computing;
mod connect;
mod jobs;
mod uploads;

pub use self::{
    computing::compute,
    connect::{connect, connect_for_secret},
    jobs::wait_for_job,
    uploads::{Upload, upload_circuit, upload_progress, with_payload, witness_format},
};
