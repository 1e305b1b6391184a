//! What commands print. Results go to stdout, and warnings and errors to stderr.

mod fields;
mod jobs;
mod results;
mod runs;
mod streams;

pub use self::{
    fields::{Fields, if_not_empty, record, table, time, warning_reasons},
    jobs::{job, jobs, submitted_job},
    results::{computed, proved, result, statement, text_or_json, verdict, verdict_name},
    runs::{provenance, ran, utilisation},
    streams::{bytes, circuit_log, error, line, warning, warnings},
};
