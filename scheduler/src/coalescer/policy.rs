//! Which checks go into the next batch. Nothing here waits or reads a clock.
//!
//! There is no timer: a batch starts as soon as a slot is free, with whatever has gathered. Tenants,
//! and the senders of each, take turns, so a flood does not delay another tenant's call by more than a batch.
//!
//! A false claim makes its batch several times as costly. Senders who have lately sent some, and
//! checks that are very large, therefore go to a lane apart. It gets the slots that the main lane
//! leaves idle, and otherwise about an eighth of the time.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use super::{
    sender::{Host, Sender},
    turns::Turns,
};

/// The cost of a full batch, in units of one ordinary proof. A larger one gains under 3%, and only delays its
/// answers.
pub const MAX_BATCH_COST: u32 = 128;
/// Below this, a batch is not cut short to keep the slots even.
const SMALL_BATCH_COST: u32 = 32;
/// The lane apart is owed one part in this many of the time.
const APART_ONE_PART_IN: usize = 8;

/// Each answer moves a sender's share of false claims this far towards 0 or 1.
const SMOOTHING: f32 = 1.0 / 64.0;
/// The share of false claims above which a sender is set apart. One false claim puts it above this until
/// about seventy true ones have followed.
const APART_ABOVE: f32 = 0.005;
/// Above this share of false claims, a batch would cost more than checking the claims one by one.
const ALONE_ABOVE: f32 = 0.2;
/// The share that a new sender starts with if its host has lately sent a false claim. Three true claims clear
/// it.
const INHERITED_FALSE_SHARE: f32 = APART_ABOVE * 1.04;
/// How long the main lane counts as full after it was. Callers who wait for their answers leave gaps, which
/// are no sign that it has time to spare.
const MAIN_STAYS_FULL: Duration = Duration::from_millis(100);
/// What any sender may have waiting, however full its lane is.
const RESERVED_COST: u32 = 16;
/// What any tenant may have waiting in a lane, however full that is.
const TENANTS_RESERVED_COST: u32 = MAX_BATCH_COST;
/// A sender's stream may have this many full batches waiting, however few slots there are.
const MIN_WAITING_BATCHES: u32 = 8;
/// A lane holds this many senders' largest queues.
const SENDERS_TO_FILL_A_LANE: u32 = 4;
/// How long an idle sender, or a host's false claim, is remembered.
const FORGET_AFTER: Duration = Duration::from_secs(60);
/// With fewer senders than this, stale records are not worth looking for.
const MIN_SENDERS_TO_PRUNE: usize = 1024;
/// Records of idle senders are dropped past this, whatever their age.
const MAX_SENDERS: usize = 1 << 16;
/// The room for checks that an idle sender's record keeps.
const IDLE_CAPACITY: usize = 4;

/// One of the two queues that batches are taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The lane of ordinary checks.
    Main,
    /// The lane of very large checks, and of senders who have lately sent false claims.
    Apart,
}

impl Lane {
    /// The value of the label `lane`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Apart => "apart",
        }
    }
}

/// How a check arrived, as the multiple of a stream's room that it may use.
///
/// A stream stops at half the room that a single call may use, and so never crowds one out.
#[derive(Clone, Copy)]
pub enum Arrival {
    Stream = 1,
    Call = 2,
}

/// A check that has been taken into a batch.
pub struct Taken<T> {
    pub item: T,
    pub sender: Sender,
    pub is_likely_false: bool,
}

/// Checks that run together on one slot.
pub struct Batch<T> {
    pub lane: Lane,
    pub items: Vec<Taken<T>>,
}

/// What is known of one sender.
struct Record<T> {
    /// Its checks in order, each with its cost.
    waiting: VecDeque<(u32, T)>,
    waiting_cost: u32,
    /// How many of them cost more than a full batch.
    large_waiting: u32,
    /// The lane in whose turns it stands, while it has anything waiting.
    listed_in: Option<Lane>,
    /// The moving average of its false claims.
    false_share: f32,
    last_seen: Instant,
}

impl<T> Record<T> {
    fn lane(&self) -> Lane {
        if self.large_waiting > 0 || self.false_share > APART_ABOVE { Lane::Apart } else { Lane::Main }
    }

    fn is_stale(&self, now: Instant) -> bool {
        self.waiting.is_empty() && now > self.last_seen + FORGET_AFTER
    }
}

/// The state of one lane.
#[derive(Default)]
struct Line {
    /// The senders that have checks waiting.
    turns: Turns,
    /// The batches under way.
    running: usize,
}

/// The waiting checks of all senders, and the rules that make batches of them.
pub struct Policy<T> {
    slots: usize,
    senders: HashMap<Sender, Record<T>>,
    last_false_claim: HashMap<Host, Instant>,
    lines: [Line; 2],
    /// When the lane apart may next take a slot that is not spare.
    apart_is_owed_from: Instant,
    main_is_full_until: Instant,
    /// The number of senders at which stale records are next looked for.
    prune_at: usize,
}

impl<T> Policy<T> {
    /// A policy for `slots` batches at a time.
    pub fn new(slots: usize, now: Instant) -> Self {
        Self {
            slots,
            senders: HashMap::new(),
            last_false_claim: HashMap::new(),
            lines: Default::default(),
            apart_is_owed_from: now,
            main_is_full_until: now,
            prune_at: 0,
        }
    }

    /// Forgets stale senders, or all idle ones if there are too many.
    fn prune(&mut self, now: Instant) {
        if self.senders.len() >= MAX_SENDERS {
            self.senders.retain(|_, record| !record.waiting.is_empty());
            self.last_false_claim.clear();
        } else {
            self.senders.retain(|_, record| !record.is_stale(now));
            self.last_false_claim.retain(|_, at| now <= *at + FORGET_AFTER);
        }
        self.prune_at = (2 * self.senders.len()).clamp(MIN_SENDERS_TO_PRUNE, MAX_SENDERS);
    }

    /// The sender's record, which is made anew if there is none or it is stale.
    fn record(&mut self, sender: Sender, now: Instant) -> &mut Record<T> {
        if self.senders.len() >= self.prune_at {
            self.prune(now);
        }
        // Reconnecting does not clear a false claim: a host's new connections start apart.
        let inherits = self.last_false_claim.get(&sender.host()).is_some_and(|&at| now <= at + FORGET_AFTER);
        let false_share = if inherits { INHERITED_FALSE_SHARE } else { 0.0 };
        let new = || Record {
            waiting: VecDeque::new(),
            waiting_cost: 0,
            large_waiting: 0,
            listed_in: None,
            false_share,
            last_seen: now,
        };
        let record = self.senders.entry(sender).or_insert_with(new);
        if record.is_stale(now) {
            *record = new();
        }
        record.last_seen = now;
        record
    }

    /// Whether nothing runs or waits.
    pub fn is_idle(&self) -> bool {
        self.lines.iter().all(|line| line.running == 0 && line.turns.is_empty())
    }

    /// What one sender may have waiting: enough to keep every slot busy.
    fn senders_room(&self, arrival: Arrival) -> u32 {
        arrival as u32 * MAX_BATCH_COST * (2 * self.slots as u32).max(MIN_WAITING_BATCHES)
    }

    /// Whether the lane has no more room for the sender's tenant.
    fn is_full(&self, lane: Lane, sender: Sender, arrival: Arrival) -> bool {
        let turns = &self.lines[lane as usize].turns;
        turns.waiting_cost() >= SENDERS_TO_FILL_A_LANE * self.senders_room(arrival)
            && turns.tenants_waiting_cost(sender) >= arrival as u32 * TENANTS_RESERVED_COST
    }

    /// Whether the sender, and the lane that this check would put it in, have room for it.
    pub fn has_room(&mut self, sender: Sender, cost: u32, arrival: Arrival, now: Instant) -> bool {
        let record = self.record(sender, now);
        let waiting = record.waiting_cost;
        let lane = if cost > MAX_BATCH_COST { Lane::Apart } else { record.lane() };
        if waiting + cost <= arrival as u32 * RESERVED_COST {
            return true;
        }
        waiting < self.senders_room(arrival) && !self.is_full(lane, sender, arrival)
    }

    /// Queues a check, whether or not there is room for it.
    pub fn push(&mut self, sender: Sender, cost: u32, item: T, now: Instant) {
        let record = self.record(sender, now);
        record.waiting.push_back((cost, item));
        record.waiting_cost += cost;
        record.large_waiting += u32::from(cost > MAX_BATCH_COST);
        match record.listed_in {
            Some(lane) => self.lines[lane as usize].turns.add_cost(sender, cost),
            None => self.list(sender),
        }
        self.change_lane_if_due(sender);
    }

    /// Moves a sender that waits in the wrong lane, and returns the lane that it moved to.
    fn change_lane_if_due(&mut self, sender: Sender) -> Option<Lane> {
        let record = self.senders.get(&sender)?;
        let old = record.listed_in?;
        let new = record.lane();
        if old == new {
            return None;
        }
        self.lines[old as usize].turns.remove(sender, record.waiting_cost);
        self.list(sender);
        Some(new)
    }

    /// Puts a sender that is in no lane's turns at the end of its own.
    fn list(&mut self, sender: Sender) {
        let Some(record) = self.senders.get_mut(&sender) else { return };
        record.listed_in = (!record.waiting.is_empty()).then(|| record.lane());
        match record.listed_in {
            Some(lane) => self.lines[lane as usize].turns.push(sender, record.waiting_cost),
            // An idle record must not keep the room of a long queue.
            None => record.waiting.shrink_to(IDLE_CAPACITY),
        }
    }

    /// Takes a batch that may start at once. Each is followed by one call of [`Self::finish`].
    pub fn next_batch(&mut self, now: Instant) -> Option<Batch<T>> {
        let (lane, limit) = self.next_lane(now)?;
        self.lines[lane as usize].running += 1;
        let items = self.take(lane, limit);
        Some(Batch { lane, items })
    }

    /// The lane that may start a batch, and the most that the batch may cost.
    fn next_lane(&self, now: Instant) -> Option<(Lane, u32)> {
        let [main, apart] = &self.lines;
        if !main.turns.is_empty() && main.running < self.slots {
            // Shares that shrink with the queue let all slots end together.
            let for_each_slot = main.turns.waiting_cost().div_ceil(self.slots as u32);
            let for_each_free_slot = main.turns.waiting_cost().div_ceil((self.slots - main.running) as u32);
            let limit = for_each_slot.clamp(SMALL_BATCH_COST, MAX_BATCH_COST).min(for_each_free_slot);
            return Some((Lane::Main, limit));
        }
        let running = main.running + apart.running;
        let spare = if now < self.main_is_full_until {
            // With nothing running, no later call would come to start what waits.
            usize::from(running == 0)
        } else {
            self.slots.saturating_sub(running)
        };
        let is_owed =
            apart.running < self.slots.div_ceil(APART_ONE_PART_IN) && now >= self.apart_is_owed_from;
        if !apart.turns.is_empty() && (spare > 0 || is_owed) {
            let for_each_spare_slot = apart.turns.waiting_cost().div_ceil(spare.max(1) as u32);
            return Some((Lane::Apart, SMALL_BATCH_COST.min(for_each_spare_slot)));
        }
        None
    }

    /// Takes one check from each sender in turn, up to a cost of `limit`. The first is taken whatever it
    /// costs.
    fn take(&mut self, lane: Lane, limit: u32) -> Vec<Taken<T>> {
        let mut items = Vec::new();
        let mut taken_cost = 0;
        while let Some(sender) = self.lines[lane as usize].turns.next() {
            let record = self.senders.get_mut(&sender).expect("a record with work is kept");
            let fits = |&mut (cost, _): &mut (u32, T)| items.is_empty() || taken_cost + cost <= limit;
            let Some((cost, item)) = record.waiting.pop_front_if(fits) else { break };
            let turns = &mut self.lines[lane as usize].turns;
            turns.charge(sender, cost);
            turns.remove(sender, record.waiting_cost);
            record.waiting_cost -= cost;
            record.large_waiting -= u32::from(cost > MAX_BATCH_COST);
            taken_cost += cost;
            items.push(Taken { item, sender, is_likely_false: record.false_share > ALONE_ABOVE });
            self.list(sender);
        }
        items
    }

    /// Takes note of one verdict. If that sets the sender apart while that lane is full, its waiting
    /// checks are turned away, and returned.
    pub fn record_verdict(&mut self, sender: Sender, is_true: bool, now: Instant) -> Vec<T> {
        let was_full = self.is_full(Lane::Apart, sender, Arrival::Call);
        let record = self.record(sender, now);
        record.false_share += SMOOTHING * (f32::from(!is_true) - record.false_share);
        if !is_true {
            self.last_false_claim.insert(sender.host(), now);
        }
        let moved_to = self.change_lane_if_due(sender);
        if moved_to != Some(Lane::Apart) || !was_full {
            return Vec::new();
        }
        let record = self.record(sender, now);
        let turned_away = std::mem::take(&mut record.waiting);
        let cost = std::mem::take(&mut record.waiting_cost);
        record.listed_in = None;
        self.lines[Lane::Apart as usize].turns.remove(sender, cost);
        turned_away.into_iter().map(|(_, item)| item).collect()
    }

    /// Frees the slot of a batch that has ended.
    pub fn finish(&mut self, lane: Lane, took: Duration, now: Instant) {
        if lane == Lane::Main && self.slots > 1 && self.lines[lane as usize].running == self.slots {
            self.main_is_full_until = now + MAIN_STAYS_FULL;
        }
        self.lines[lane as usize].running -= 1;
        if lane == Lane::Apart {
            let pause = took * (APART_ONE_PART_IN / self.slots).saturating_sub(1) as u32;
            self.apart_is_owed_from = now + pause;
        }
    }
}

#[cfg(test)]
mod tests;
