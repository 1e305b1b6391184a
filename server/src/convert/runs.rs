//! The reports of which devices ran what.

use proverd_engine::Ran;
use proverd_proto::v1;
use proverd_remote::names::{clock, device_kind};

/// Writes which kinds of device ran each operator.
pub fn ran(ran: &Ran) -> Vec<v1::OperatorRun> {
    let runs = ran.kinds.iter().map(|(operator, kinds)| v1::OperatorRun {
        operator: operator.name().into(),
        device_kinds: kinds.iter().map(|&kind| device_kind(kind).into()).collect(),
        clock: ran.clocked.get(operator).map(clock),
    });
    runs.collect()
}

/// Adds the runs of one more batch to those of a request.
pub(super) fn merge_runs(all: &mut Vec<v1::OperatorRun>, more: Vec<v1::OperatorRun>) {
    for run in more {
        match all.iter_mut().find(|known| known.operator == run.operator) {
            None => all.push(run),
            Some(known) => {
                known.device_kinds.extend(run.device_kinds);
                known.device_kinds.sort();
                known.device_kinds.dedup();
                // A batch's counts come with each of its verdicts, so they cannot be added up.
                known.clock = known.clock.or(run.clock);
            }
        }
    }
}
