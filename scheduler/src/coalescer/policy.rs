//! Which checks go into the next batch. Nothing here waits or reads a clock.
//!
//! There is no timer: a batch starts as soon as a slot is free, with whatever has gathered. Senders
//! take turns, so a long stream does not delay a single call by more than a batch.
//!
//! A false claim makes its batch several times as costly. Senders who have lately sent some, and
//! checks that are very large, therefore go to a lane apart. It gets the slots that the main lane
//! leaves idle, and otherwise about an eighth of the time.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

/// In units of one ordinary proof. Past this a batch gains under 3%, and only delays its answers.
pub const MAX_BATCH_COST: u32 = 128;
/// Below this, a batch is not cut short to keep the slots even.
const SMALL_BATCH_COST: u32 = 32;
const APART_ONE_PART_IN: usize = 8;

/// Each answer moves a sender's share of false claims this far towards 0 or 1.
const SMOOTHING: f32 = 1.0 / 64.0;
/// One false claim puts a sender above this until about seventy true ones have followed.
const APART_ABOVE: f32 = 0.005;
/// Above this, a batch would cost more than checking the claims one by one.
const ALONE_ABOVE: f32 = 0.2;
/// What a newcomer from an offender's host starts with. Three true claims clear it.
const INHERITED: f32 = APART_ABOVE * 1.04;
/// Callers who wait for their answers leave gaps, which are no sign that the main lane has time to spare.
const MAIN_STAYS_FULL: Duration = Duration::from_millis(100);
/// What any sender may have waiting, however full its lane is.
const RESERVED_COST: u32 = 16;
/// A lane holds this many senders' largest queues.
const SENDERS_TO_FILL_A_LANE: u32 = 4;
const MEMORY: Duration = Duration::from_secs(60);
/// Records of idle senders are dropped past this, whatever their age.
const MAX_SENDERS: usize = 1 << 16;

/// One connection of one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sender {
    /// A hash of its name.
    tenant: u64,
    address: SocketAddr,
}

impl Sender {
    pub const LOCAL: Self =
        Self { tenant: 0, address: SocketAddr::new(IpAddr::V4(std::net::Ipv4Addr::UNSPECIFIED), 0) };

    pub fn new(tenant: &str, address: Option<SocketAddr>) -> Self {
        Self {
            tenant: BuildHasherDefault::<DefaultHasher>::default().hash_one(tenant),
            address: address.unwrap_or(Self::LOCAL.address),
        }
    }

    fn host(self) -> (u64, IpAddr) {
        (self.tenant, self.address.ip())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Main,
    Apart,
}

impl Lane {
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::Apart => "apart",
        }
    }
}

/// A stream stops at half the room that a single call may use, and so never crowds one out.
#[derive(Clone, Copy)]
pub enum Arrival {
    Stream = 1,
    Call = 2,
}

pub struct Taken<T> {
    pub item: T,
    pub sender: Sender,
    pub is_likely_false: bool,
}

pub struct Batch<T> {
    pub lane: Lane,
    pub items: Vec<Taken<T>>,
}

struct Record<T> {
    waiting: VecDeque<(u32, T)>,
    waiting_cost: u32,
    large_waiting: u32,
    /// The lane in whose turns it stands, while it has anything waiting.
    listed_in: Option<Lane>,
    false_share: f32,
    last_seen: Instant,
}

impl<T> Record<T> {
    fn lane(&self) -> Lane {
        if self.large_waiting > 0 || self.false_share > APART_ABOVE { Lane::Apart } else { Lane::Main }
    }

    fn is_stale(&self, now: Instant) -> bool {
        self.waiting.is_empty() && now > self.last_seen + MEMORY
    }
}

#[derive(Default)]
struct Line {
    turns: VecDeque<Sender>,
    waiting_cost: u32,
    running: usize,
}

pub struct Policy<T> {
    slots: usize,
    senders: HashMap<Sender, Record<T>>,
    last_offence: HashMap<(u64, IpAddr), Instant>,
    lines: [Line; 2],
    apart_rests_until: Instant,
    main_is_full_until: Instant,
    /// The number of senders at which stale records are next looked for.
    prune_at: usize,
}

impl<T> Policy<T> {
    pub fn new(slots: usize, now: Instant) -> Self {
        let (senders, last_offence, lines) = Default::default();
        Self {
            slots,
            senders,
            last_offence,
            lines,
            apart_rests_until: now,
            main_is_full_until: now,
            prune_at: 0,
        }
    }

    fn record(&mut self, sender: Sender, now: Instant) -> &mut Record<T> {
        if self.senders.len() >= self.prune_at {
            let is_full = self.senders.len() >= MAX_SENDERS;
            self.senders.retain(|_, record| !(record.is_stale(now) || is_full && record.waiting.is_empty()));
            self.last_offence.retain(|_, at| now <= *at + MEMORY && !is_full);
            self.prune_at = (2 * self.senders.len()).clamp(1024, MAX_SENDERS);
        }
        // Reconnecting does not clear a name: a host's new connections start apart.
        let inherits = self.last_offence.get(&sender.host()).is_some_and(|&at| now <= at + MEMORY);
        let false_share = if inherits { INHERITED } else { 0.0 };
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

    pub fn is_idle(&self) -> bool {
        self.lines.iter().all(|line| line.running == 0 && line.turns.is_empty())
    }

    /// What one sender may have waiting: enough to keep every slot busy.
    fn senders_room(&self, arrival: Arrival) -> u32 {
        arrival as u32 * MAX_BATCH_COST * (2 * self.slots as u32).max(8)
    }

    fn is_full(&self, lane: Lane, arrival: Arrival) -> bool {
        self.lines[lane as usize].waiting_cost >= SENDERS_TO_FILL_A_LANE * self.senders_room(arrival)
    }

    /// Whether the sender, and the lane that this check would put it in, have room for it.
    pub fn has_room(&mut self, sender: Sender, cost: u32, arrival: Arrival, now: Instant) -> bool {
        let record = self.record(sender, now);
        let (waiting, lane) =
            (record.waiting_cost, if cost > MAX_BATCH_COST { Lane::Apart } else { record.lane() });
        waiting + cost <= arrival as u32 * RESERVED_COST
            || waiting < self.senders_room(arrival) && !self.is_full(lane, arrival)
    }

    pub fn push(&mut self, sender: Sender, cost: u32, item: T, now: Instant) {
        let record = self.record(sender, now);
        record.waiting.push_back((cost, item));
        record.waiting_cost += cost;
        record.large_waiting += u32::from(cost > MAX_BATCH_COST);
        match record.listed_in {
            Some(lane) => self.lines[lane as usize].waiting_cost += cost,
            None => self.list(sender),
        }
        self.change_lane_if_due(sender);
    }

    /// Returns the new lane.
    fn change_lane_if_due(&mut self, sender: Sender) -> Option<Lane> {
        let record = self.senders.get(&sender)?;
        let (old, new) = (record.listed_in.filter(|&old| old != record.lane())?, record.lane());
        self.lines[old as usize].turns.retain(|&other| other != sender);
        self.lines[old as usize].waiting_cost -= record.waiting_cost;
        self.list(sender);
        Some(new)
    }

    /// Puts a sender that is in no lane's turns at the end of its own.
    fn list(&mut self, sender: Sender) {
        let Some(record) = self.senders.get_mut(&sender) else { return };
        record.listed_in = (!record.waiting.is_empty()).then(|| record.lane());
        match record.listed_in {
            Some(lane) => {
                self.lines[lane as usize].turns.push_back(sender);
                self.lines[lane as usize].waiting_cost += record.waiting_cost;
            }
            // An idle record must not keep the room of a long queue.
            None => record.waiting.shrink_to(4),
        }
    }

    /// A batch that may start now. Each is followed by one call of [`Self::finish`].
    pub fn next_batch(&mut self, now: Instant) -> Option<Batch<T>> {
        let [main, apart] = &self.lines;
        let running = main.running + apart.running;
        // With nothing running, no later call would come to start what waits.
        let spare = if now < self.main_is_full_until {
            usize::from(running == 0)
        } else {
            self.slots.saturating_sub(running)
        };
        let is_owed = apart.running < self.slots.div_ceil(APART_ONE_PART_IN) && now >= self.apart_rests_until;
        let (lane, limit) = if !main.turns.is_empty() && main.running < self.slots {
            // Shares that shrink with the queue let all slots end together.
            let (for_each_free, for_each) = [self.slots - main.running, self.slots]
                .map(|slots| main.waiting_cost.div_ceil(slots as u32))
                .into();
            (Lane::Main, for_each.clamp(SMALL_BATCH_COST, MAX_BATCH_COST).min(for_each_free))
        } else if !apart.turns.is_empty() && (spare > 0 || is_owed) {
            (Lane::Apart, SMALL_BATCH_COST.min(apart.waiting_cost.div_ceil(spare.max(1) as u32)))
        } else {
            return None;
        };
        self.lines[lane as usize].running += 1;
        let (mut items, mut taken_cost) = (Vec::new(), 0);
        while let Some(&sender) = self.lines[lane as usize].turns.front() {
            let record = self.senders.get_mut(&sender).expect("a record with work is kept");
            let fits = |&mut (cost, _): &mut (u32, T)| items.is_empty() || taken_cost + cost <= limit;
            let Some((cost, item)) = record.waiting.pop_front_if(fits) else { break };
            self.lines[lane as usize].turns.pop_front();
            self.lines[lane as usize].waiting_cost -= record.waiting_cost;
            (record.waiting_cost, taken_cost) = (record.waiting_cost - cost, taken_cost + cost);
            record.large_waiting -= u32::from(cost > MAX_BATCH_COST);
            items.push(Taken { item, sender, is_likely_false: record.false_share > ALONE_ABOVE });
            self.list(sender);
        }
        Some(Batch { lane, items })
    }

    /// Takes note of one verdict. If that sets the sender apart while that lane is full, its waiting
    /// checks are turned away, and returned.
    pub fn judge(&mut self, sender: Sender, is_true: bool, now: Instant) -> Vec<T> {
        let (was_full, record) = (self.is_full(Lane::Apart, Arrival::Call), self.record(sender, now));
        record.false_share += SMOOTHING * (f32::from(!is_true) - record.false_share);
        if !is_true {
            self.last_offence.insert(sender.host(), now);
        }
        if self.change_lane_if_due(sender) != Some(Lane::Apart) || !was_full {
            return Vec::new();
        }
        let record = self.record(sender, now);
        let (turned_away, cost) =
            (std::mem::take(&mut record.waiting), std::mem::take(&mut record.waiting_cost));
        record.listed_in = None;
        let apart = &mut self.lines[Lane::Apart as usize];
        apart.turns.pop_back();
        apart.waiting_cost -= cost;
        turned_away.into_iter().map(|(_, item)| item).collect()
    }

    pub fn finish(&mut self, lane: Lane, took: Duration, now: Instant) {
        if lane == Lane::Main && self.slots > 1 && self.lines[lane as usize].running == self.slots {
            self.main_is_full_until = now + MAIN_STAYS_FULL;
        }
        self.lines[lane as usize].running -= 1;
        if lane == Lane::Apart {
            self.apart_rests_until = now + took * (APART_ONE_PART_IN / self.slots).saturating_sub(1) as u32;
        }
    }
}

#[cfg(test)]
mod tests;
