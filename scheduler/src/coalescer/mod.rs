//! Gathers checks from all callers into batches, and runs one batch on each core.

mod policy;
mod sender;
mod turns;

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use parking_lot::Mutex;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::{Notify, oneshot},
};

use self::policy::{Arrival, Batch, Lane, Policy, Taken};
pub use self::sender::Sender;
use crate::{
    error::{Error, Result},
    metrics::Metrics,
};

/// The cap on one check's cost. A larger cost would change nothing, and sums of this one cannot overflow.
const MAX_COST: u32 = 1 << 14;

/// The mathematics behind a [`Coalescer`]: it checks a batch of claims.
pub trait Checker: Send + Sync + 'static {
    /// One claim.
    type Item: Send + 'static;
    /// What is said of one claim.
    type Answer: Send + 'static;

    /// Answers each item, in order, on the calling thread. An item comes with whether it is likely to be
    /// false.
    fn check(&self, items: Vec<(Self::Item, bool)>) -> Vec<Self::Answer>;

    /// The verdict in an answer. `None` for an answer that is no verdict.
    fn is_true(answer: &Self::Answer) -> Option<bool>;
}

/// The answer that is to come for one item.
///
/// It fails if the batch panicked, and holds an error if the item was turned away after all. Dropping it
/// withdraws an item that has not started.
pub type Receipt<C> = oneshot::Receiver<Result<<C as Checker>::Answer>>;

struct Waiting<C: Checker> {
    item: C::Item,
    reply: oneshot::Sender<Result<C::Answer>>,
    since: Instant,
}

/// The queue in which checks gather while all slots are busy.
pub struct Coalescer<C: Checker> {
    checker: C,
    policy: Mutex<Policy<Waiting<C>>>,
    room_freed: Notify,
    metrics: Metrics,
}

impl<C: Checker> Coalescer<C> {
    /// A coalescer that runs up to `slots` batches at a time.
    pub fn new(checker: C, slots: usize, metrics: Metrics) -> Arc<Self> {
        let policy = Mutex::new(Policy::new(slots, Instant::now()));
        Arc::new(Self { checker, policy, room_freed: Notify::new(), metrics })
    }

    /// Submits the check of a single call, which is refused if there is no room. An ordinary proof has a cost
    /// of 1.
    ///
    /// On an idle daemon the check is made before this returns, while other tasks move to another thread.
    pub fn try_submit(self: &Arc<Self>, sender: Sender, cost: u32, item: C::Item) -> Result<Receipt<C>> {
        let mut items = VecDeque::from([(cost, item)]);
        let mut receipts = self.enqueue(sender, Arrival::Call, &mut items);
        receipts.pop().ok_or(Error::Overloaded)
    }

    /// Submits the checks of a stream, each with its cost. It waits for room, which is how a stream is pushed
    /// back.
    pub async fn submit(self: &Arc<Self>, sender: Sender, items: Vec<(u32, C::Item)>) -> Vec<Receipt<C>> {
        let mut receipts = Vec::with_capacity(items.len());
        let mut items = VecDeque::from(items);
        loop {
            let room_freed = self.room_freed.notified();
            receipts.extend(self.enqueue(sender, Arrival::Stream, &mut items));
            if items.is_empty() {
                return receipts;
            }
            room_freed.await;
        }
    }

    /// Takes the items that there is room for.
    fn enqueue(
        self: &Arc<Self>,
        sender: Sender,
        arrival: Arrival,
        items: &mut VecDeque<(u32, C::Item)>,
    ) -> Vec<Receipt<C>> {
        let mut policy = self.policy.lock();
        let now = Instant::now();
        let was_idle = policy.is_idle();
        let mut receipts = Vec::new();
        while let Some(&(cost, _)) = items.front() {
            let cost = cost.clamp(1, MAX_COST);
            if !policy.has_room(sender, cost, arrival, now) {
                break;
            }
            let (_, item) = items.pop_front().expect("there is a first item");
            let (reply, receipt) = oneshot::channel();
            policy.push(sender, cost, Waiting { item, reply, since: now }, now);
            receipts.push(receipt);
        }
        self.metrics.checks_waiting.add(receipts.len() as i64);
        // Waking another thread would add a third to what a lone call costs beyond its check.
        let runs_here = was_idle
            && matches!(arrival, Arrival::Call)
            && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
        if runs_here && let Some(batch) = policy.next_batch(now) {
            self.metrics.checks_waiting.sub(batch.items.len() as i64);
            drop(policy);
            tokio::task::block_in_place(|| self.clone().run(batch));
        } else {
            self.start_batches(&mut policy, now);
        }
        receipts
    }

    fn start_batches(self: &Arc<Self>, policy: &mut Policy<Waiting<C>>, now: Instant) {
        while let Some(batch) = policy.next_batch(now) {
            self.metrics.checks_waiting.sub(batch.items.len() as i64);
            let coalescer = self.clone();
            tokio::task::spawn_blocking(move || coalescer.run(batch));
        }
    }

    /// Checks a batch on the calling thread, starts the next ones, and then sends the answers.
    fn run(self: Arc<Self>, Batch { lane, items }: Batch<Waiting<C>>) {
        self.room_freed.notify_waiters();
        let start = Instant::now();
        let mut wanted = Vec::new();
        let mut callers = Vec::new();
        let wait = self.metrics.batch_wait.with_label_values(&[lane.name()]);
        for Taken { item: Waiting { item, reply, since }, sender, is_likely_false } in items {
            if !reply.is_closed() {
                wait.observe((start - since).as_secs_f64());
                wanted.push((item, is_likely_false));
                callers.push((sender, reply));
            }
        }
        let answers = self.check(lane, wanted);

        let mut policy = self.policy.lock();
        let now = Instant::now();
        let mut turned_away = Vec::new();
        for ((sender, _), answer) in callers.iter().zip(&answers) {
            if let Some(is_true) = C::is_true(answer) {
                turned_away.extend(policy.record_verdict(*sender, is_true, now));
            }
        }
        self.metrics.checks_waiting.sub(turned_away.len() as i64);
        policy.finish(lane, now - start, now);
        self.start_batches(&mut policy, now);
        drop(policy);
        // A sender that changed its lane has made room too.
        self.room_freed.notify_waiters();
        for ((_, reply), answer) in callers.into_iter().zip(answers) {
            let _ = reply.send(Ok(answer));
        }
        for waiting in turned_away {
            let _ = waiting.reply.send(Err(Error::Overloaded));
        }
    }

    /// Runs the checker. If it panics there are no answers, and so each receipt of the batch fails.
    fn check(&self, lane: Lane, items: Vec<(C::Item, bool)>) -> Vec<C::Answer> {
        if items.is_empty() {
            return Vec::new();
        }
        self.metrics.batch_size.with_label_values(&[lane.name()]).observe(items.len() as f64);
        catch_unwind(AssertUnwindSafe(|| self.checker.check(items))).unwrap_or_default()
    }
}
