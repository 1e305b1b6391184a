//! The timelines that the status page shows.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;

use crate::timeline::Timeline;

/// The most timelines that are kept, unless more proofs than this are running.
const MAX_KEPT: usize = 30;

/// The proofs that are running, and the latest that ran.
#[derive(Clone, Default)]
pub struct RecentProofs(Arc<Mutex<VecDeque<Arc<Timeline>>>>);

impl RecentProofs {
    /// Adds a proof that has started, and drops the oldest ended ones to make room.
    pub(crate) fn add(&self, timeline: Arc<Timeline>) {
        let mut timelines = self.0.lock();
        timelines.push_front(timeline);
        while timelines.len() > MAX_KEPT
            && let Some(oldest_ended) = timelines.iter().rposition(|timeline| timeline.has_ended())
        {
            timelines.remove(oldest_ended);
        }
    }

    /// Returns their timelines, from the latest to start to the earliest.
    pub fn newest_first(&self) -> Vec<Arc<Timeline>> {
        self.0.lock().iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::{CancelOnDrop, Listener, Origin};

    #[test]
    fn a_long_proof_is_not_pushed_out_by_short_ones() {
        let recent = RecentProofs::default();
        for number in 0..100 {
            let timeline = Timeline::start(number.to_string().into(), Origin::default(), Listener::default());
            let _ends = (number > 0).then(|| CancelOnDrop(timeline.clone()));
            recent.add(timeline);
        }
        let timelines = recent.newest_first();
        let kept = Vec::from_iter(timelines.iter().map(|timeline| timeline.tenant.parse::<u32>().unwrap()));
        assert_eq!(kept, Vec::from_iter((71..100).rev().chain([0])));
    }
}
