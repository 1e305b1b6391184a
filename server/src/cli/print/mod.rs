//! What commands print. Results go to stdout, and warnings and errors to stderr.

mod fields;
mod jobs;
mod results;
mod runs;
mod streams;

pub use self::{
    fields::{if_not_empty, record, table, time},
    jobs::{job, jobs, submitted_job},
    results::{computed, proved, result, text_or_json, verdict},
    runs::{provenance, ran, utilisation},
    streams::{bytes, circuit_log, error, line, warning, warnings},
};
