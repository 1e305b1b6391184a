//! Gathers checks from all callers into batches, and runs one batch on each core.

mod policy;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

pub use self::policy::Sender;
use self::policy::{Batch, Lane, Policy, Taken};
use crate::{Error, Metrics, Result};

/// The cost that may be waiting or running in each lane: once for single calls, and once for the rest.
const ROOM: u32 = 4096;

pub trait Checker: Send + Sync + 'static {
    type Item: Send + 'static;
    type Answer: Send + 'static;

    /// Answers each item, in order, on the calling thread. An item comes with whether it is likely to be false.
    fn check(&self, items: Vec<(Self::Item, bool)>) -> Vec<Self::Answer>;

    /// `None` for an answer that is no verdict.
    fn is_true(answer: &Self::Answer) -> Option<bool>;
}

/// It fails if the batch panicked. Dropping it withdraws an item that has not started.
pub type Receipt<C> = oneshot::Receiver<<C as Checker>::Answer>;

struct Waiting<C: Checker> {
    item: C::Item,
    reply: oneshot::Sender<C::Answer>,
    since: Instant,
    room: OwnedSemaphorePermit,
}

pub struct Coalescer<C: Checker> {
    checker: C,
    policy: Mutex<Policy<Waiting<C>>>,
    /// Each lane has its own, so that neither offenders nor streams can crowd a single call out.
    room_for_calls: [Arc<Semaphore>; 2],
    room_for_streams: [Arc<Semaphore>; 2],
    metrics: Metrics,
}

impl<C: Checker> Coalescer<C> {
    pub fn new(checker: C, slots: usize, metrics: Metrics) -> Arc<Self> {
        let rooms = || [(); 2].map(|()| Arc::new(Semaphore::new(ROOM as usize)));
        let policy = Mutex::new(Policy::new(slots, Instant::now()));
        Arc::new(Self { checker, policy, room_for_calls: rooms(), room_for_streams: rooms(), metrics })
    }

    fn room(&self, rooms: &[Arc<Semaphore>; 2], sender: Sender) -> Arc<Semaphore> {
        rooms[self.policy.lock().lane_of(sender, Instant::now()) as usize].clone()
    }

    /// For a single call, which is refused if there is no room. An ordinary proof has a cost of 1.
    pub fn try_submit(self: &Arc<Self>, sender: Sender, cost: u32, item: C::Item) -> Result<Receipt<C>> {
        let room = self.room(&self.room_for_calls, sender).try_acquire_many_owned(cost.clamp(1, ROOM));
        let mut receipts = self.enqueue(sender, vec![(item, room.map_err(|_| Error::Overloaded)?)]);
        Ok(receipts.remove(0))
    }

    /// Waits for room, which is how a stream is pushed back. The future must be polled until it ends
    /// or is dropped, since it holds a place in line.
    pub async fn submit(self: &Arc<Self>, sender: Sender, items: Vec<(u32, C::Item)>) -> Vec<Receipt<C>> {
        let (mut receipts, mut ready) = (Vec::with_capacity(items.len()), Vec::new());
        let mut room = self.room(&self.room_for_streams, sender);
        for (cost, item) in items {
            let permit = match room.clone().try_acquire_many_owned(cost.clamp(1, ROOM)) {
                Ok(permit) => permit,
                Err(_) => {
                    receipts.extend(self.enqueue(sender, std::mem::take(&mut ready)));
                    room = self.room(&self.room_for_streams, sender);
                    room.clone()
                        .acquire_many_owned(cost.clamp(1, ROOM))
                        .await
                        .expect("a room is never closed")
                }
            };
            ready.push((item, permit));
        }
        receipts.extend(self.enqueue(sender, ready));
        receipts
    }

    fn enqueue(
        self: &Arc<Self>,
        sender: Sender,
        items: Vec<(C::Item, OwnedSemaphorePermit)>,
    ) -> Vec<Receipt<C>> {
        let (mut policy, now) = (self.policy.lock(), Instant::now());
        self.metrics.checks_waiting.add(items.len() as i64);
        let receipts = items.into_iter().map(|(item, room)| {
            let (reply, receipt) = oneshot::channel();
            policy.push(sender, room.num_permits() as u32, Waiting { item, reply, since: now, room }, now);
            receipt
        });
        let receipts = receipts.collect();
        self.start_batches(&mut policy, now);
        receipts
    }

    fn start_batches(self: &Arc<Self>, policy: &mut Policy<Waiting<C>>, now: Instant) {
        while let Some(batch) = policy.next_batch(now) {
            let coalescer = self.clone();
            tokio::task::spawn_blocking(move || coalescer.run(batch));
        }
    }

    fn run(self: Arc<Self>, Batch { lane, items }: Batch<Waiting<C>>) {
        let (start, mut wanted, mut callers) = (Instant::now(), Vec::new(), Vec::new());
        self.metrics.checks_waiting.sub(items.len() as i64);
        let wait = self.metrics.batch_wait.with_label_values(&[lane.name()]);
        for Taken { item: Waiting { item, reply, since, room }, sender, is_likely_false } in items {
            if !reply.is_closed() {
                wait.observe((start - since).as_secs_f64());
                wanted.push((item, is_likely_false));
                callers.push((sender, reply, room));
            }
        }
        let answers = self.check(lane, wanted);

        let (mut policy, now) = (self.policy.lock(), Instant::now());
        for ((sender, ..), answer) in callers.iter().zip(&answers) {
            if let Some(is_true) = C::is_true(answer) {
                policy.judge(*sender, is_true, now);
            }
        }
        policy.finish(lane, now - start, now);
        self.start_batches(&mut policy, now);
        drop(policy);
        for ((_, reply, room), answer) in callers.into_iter().zip(answers) {
            // The room is free before the caller can ask for it again.
            drop(room);
            let _ = reply.send(answer);
        }
    }

    fn check(&self, lane: Lane, items: Vec<(C::Item, bool)>) -> Vec<C::Answer> {
        if items.is_empty() {
            return Vec::new();
        }
        self.metrics.batch_size.with_label_values(&[lane.name()]).observe(items.len() as f64);
        catch_unwind(AssertUnwindSafe(|| self.checker.check(items))).unwrap_or_default()
    }
}
