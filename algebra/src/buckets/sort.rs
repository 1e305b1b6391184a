//! Sorting one window's terms into buckets, and the buckets into runs of equal length.

use super::entry::Entry;

/// Consecutive entries of one bucket, and the slot for their sum.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub start: u32,
    pub len: u32,
    pub slot: u32,
}

/// One window's entries, sorted into buckets. Bucket b has weight b + 1, and its first run has slot b. Further runs
/// get slots after the buckets. One value serves many windows in turn, which spares the allocator.
#[derive(Default)]
pub struct Sorted {
    /// The entries with a nonzero digit, bucket by bucket.
    pub(super) entries: Vec<Entry>,
    /// The runs of all buckets, longest first.
    pub(super) runs: Vec<Run>,
    /// The number of buckets in use, rounded up to a power of two.
    pub(super) buckets: usize,
    /// The number of sums: one for each bucket, and one for each further run.
    pub(super) slots: usize,
    /// (bucket, slot) for each run of the buckets that have several, in order.
    pub(super) split: Vec<(u32, u32)>,
    /// The digits of one piece. Reading them twice costs less than the cache that all of them would take.
    digits: Vec<i32>,
    /// By the magnitude of a digit: a count, then a cursor, and at last the end of its entries.
    ends: Vec<u32>,
}

impl Sorted {
    /// Sorts the pieces' entries by the magnitude of their digits, with a counting sort.
    ///
    /// `read_digits` replaces a list with those of one piece. No magnitude may be above `max_digit`.
    pub fn by_digit<Piece: AsRef<[Entry]>>(
        &mut self,
        pieces: &[Piece],
        max_digit: usize,
        read_digits: impl Fn(&Piece, &mut Vec<i32>),
    ) {
        let Self { entries, digits, ends, .. } = self;
        let len: usize = pieces.iter().map(|piece| piece.as_ref().len()).sum();
        ends.clear();
        ends.resize(max_digit + 1, 0);
        let cursors = &mut ends[..];
        for piece in pieces {
            read_digits(piece, digits);
            for digit in &*digits {
                cursors[digit.unsigned_abs() as usize] += 1;
            }
        }
        // Zero digits go after all others and are cut off, which spares the loop a branch.
        let nonzero =
            cursors[1..].iter_mut().fold(0, |start, cursor| start + std::mem::replace(cursor, start));
        cursors[0] = nonzero;
        entries.reserve_exact(len.saturating_sub(entries.len()));
        entries.resize(len, Entry::default());
        let places = &mut entries[..];
        for piece in pieces {
            read_digits(piece, digits);
            for (entry, &digit) in piece.as_ref().iter().zip(&*digits) {
                let cursor = &mut cursors[digit.unsigned_abs() as usize];
                places[*cursor as usize] = entry.negated_if(digit < 0);
                *cursor += 1;
            }
        }
        cursors[0] = 0;
        entries.truncate(nonzero as usize);
    }

    /// Puts all entries in the bucket of weight 1.
    pub fn in_one_bucket(&mut self, pieces: &[Vec<Entry>]) {
        self.entries.clear();
        pieces.iter().for_each(|piece| self.entries.extend_from_slice(piece));
        self.ends = vec![0, self.entries.len() as u32];
    }

    /// Cuts the buckets into runs, short enough that about `lanes` of them or more can go side by side.
    pub(super) fn cut(&mut self, lanes: usize) {
        /// Shorter runs would spend more on merging than they save on inversions.
        const SHORTEST_CUT: usize = 12;
        /// Odd, so that the runs of one large bucket start in different cache sets.
        const LONGEST_CUT: usize = 255;

        let longest = ((self.entries.len() / lanes).clamp(SHORTEST_CUT, LONGEST_CUT) | 1) as u32;
        let used = self.ends.partition_point(|&end| (end as usize) < self.entries.len());
        self.buckets = used.next_power_of_two();
        let ranges =
            || (0..).zip(self.ends[..=used].windows(2)).map(|(bucket, pair)| (bucket, pair[0], pair[1]));

        let mut cursors = [0; LONGEST_CUT + 1];
        for (_, start, end) in ranges() {
            let mut len = end - start;
            if len > longest {
                cursors[longest as usize] += len / longest;
                len %= longest;
            }
            cursors[len as usize] += 1;
        }
        let count =
            cursors[1..].iter_mut().rfold(0, |start, cursor| start + std::mem::replace(cursor, start));
        self.runs.resize(count as usize, Run::default());
        self.split.clear();
        self.slots = self.buckets;
        for (bucket, mut start, end) in ranges() {
            let is_split = end - start > longest;
            let mut slot = bucket;
            while start < end {
                let len = longest.min(end - start);
                self.runs[cursors[len as usize] as usize] = Run { start, len, slot };
                cursors[len as usize] += 1;
                start += len;
                if is_split {
                    self.split.push((bucket, slot));
                    slot = self.slots as u32;
                    self.slots += usize::from(start < end);
                }
            }
        }
    }
}
