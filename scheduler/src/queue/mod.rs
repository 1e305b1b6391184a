//! Durable jobs: their submission, the workers that run them, and the sweeper that tidies up after them.

mod attempt;
mod backlog_filter;
mod choice;
mod config;
mod executor;
mod jobs;
mod submission;
mod sweeper;
mod worker;

pub use self::{
    config::QueueConfig,
    executor::{AttemptError, Executor},
    jobs::Queue,
    submission::{Plan, Submission, WitnessInput},
};
