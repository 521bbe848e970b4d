//! The one branch-and-bound loop: always split the set with the highest bound.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::Deadline;

/// Best-first order reaches an answer last. A depth-first dive after this many steps, and after
/// each doubling, finds a good one early, which keeps hopeless sets out of the queue.
const FIRST_DIVE: u64 = 256;
const LONGEST_DIVE: usize = 4096;
const STEPS_BETWEEN_CLOCKS: u64 = 32;

/// A set of candidates that has not been ruled out.
#[derive(Clone, Debug)]
pub struct Open<S> {
    /// At least the score of each candidate.
    pub bound: f64,
    /// Among equal bounds the smallest set goes first, so that plateaus are not searched in breadth.
    pub size: u64,
    /// The candidates.
    pub set: S,
}

impl<S> Ord for Open<S> {
    fn cmp(&self, other: &Self) -> Ordering {
        let bounds = self.bound.partial_cmp(&other.bound).unwrap_or(Ordering::Equal);
        bounds.then(other.size.cmp(&self.size))
    }
}

impl<S> PartialOrd for Open<S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S> PartialEq for Open<S> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<S> Eq for Open<S> {}

/// Candidates that can be split into sets. It keeps the best answers that it comes across.
pub trait Space {
    /// What stands for a set of candidates.
    type Set: Clone;
    /// Whether a set may be split twice, as dives do.
    const DIVES: bool = true;

    /// How many sets to split at once, for instance in parallel.
    fn batch(&self) -> usize {
        1
    }

    /// A set is of interest only if its bound exceeds this. It must never fall.
    fn floor(&self) -> f64;

    /// Scores or passes on to `parts` every candidate of `sets`.
    fn split(&mut self, sets: &[Open<Self::Set>], parts: &mut Vec<Open<Self::Set>>);

    /// Memory that a set owns.
    fn held_bytes(_set: &Self::Set) -> usize {
        0
    }
}

/// When to give up on a proof.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most sets to split.
    pub steps: u64,
    /// Memory for the queue.
    pub bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: u64::MAX, bytes: 256 << 20 }
    }
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Nothing better is left.
    Proven,
    /// [`Budget::steps`] ran out.
    Steps,
    /// The [`Deadline`] passed.
    Time,
    /// The queue outgrew [`Budget::bytes`].
    Memory,
}

/// The open sets of a search, which can be run further after it has stopped.
pub struct Queue<S> {
    heap: BinaryHeap<Open<S>>,
    bytes: usize,
    steps: u64,
    next_dive: u64,
}

fn bytes_of<P: Space>(open: &Open<P::Set>) -> usize {
    size_of_val(open) + P::held_bytes(&open.set)
}

impl<S: Clone> Queue<S> {
    /// Starts from sets that together hold every candidate.
    pub fn new<P: Space<Set = S>>(roots: impl IntoIterator<Item = Open<S>>) -> Self {
        let heap: BinaryHeap<_> = roots.into_iter().collect();
        Self { bytes: heap.iter().map(bytes_of::<P>).sum(), heap, steps: 0, next_dive: FIRST_DIVE }
    }

    /// At least the score of every candidate that is still open.
    pub fn bound(&self) -> f64 {
        self.heap.peek().map_or(f64::NEG_INFINITY, |open| open.bound)
    }

    /// How much an open candidate could beat `score` by, after a search that ended with `stop`.
    pub fn gap(&self, stop: Stop, score: f64) -> f64 {
        if stop == Stop::Proven { 0.0 } else { (self.bound() - score).max(0.0) }
    }

    /// The sets that have been taken from the queue and split.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The memory that the open sets take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Splits sets until none can beat the floor of `space`, or the budget or the time runs out.
    pub fn run<P: Space<Set = S>>(
        &mut self,
        space: &mut P,
        budget: Budget,
        deadline: &Deadline,
    ) -> Stop {
        let (mut sets, mut parts) = (Vec::new(), Vec::new());
        let stop = loop {
            let floor = space.floor();
            if self.bound() <= floor {
                return Stop::Proven;
            } else if self.steps >= budget.steps {
                break Stop::Steps;
            } else if (space.batch() > 1 || self.steps.is_multiple_of(STEPS_BETWEEN_CLOCKS))
                && deadline.has_passed()
            {
                break Stop::Time;
            } else if self.bytes > budget.bytes && !self.make_room::<P>(floor, budget.bytes) {
                break Stop::Memory;
            }
            sets.clear();
            while sets.len() < space.batch() && self.steps < budget.steps && self.bound() > floor {
                sets.extend(self.heap.pop());
                self.steps += 1;
            }
            self.bytes -= sets.iter().map(bytes_of::<P>).sum::<usize>();
            space.split(&sets, &mut parts);
            let floor = space.floor();
            for part in parts.drain(..).filter(|part| part.bound > floor) {
                self.bytes += bytes_of::<P>(&part);
                self.heap.push(part);
            }
            if self.steps >= self.next_dive {
                self.next_dive *= 2;
                self.dive(space);
            }
        };
        self.dive(space);
        if self.bound() <= space.floor() { Stop::Proven } else { stop }
    }

    /// Drops the sets that the floor has overtaken, and tells whether that was worth it.
    fn make_room<P: Space<Set = S>>(&mut self, floor: f64, limit: usize) -> bool {
        self.heap.retain(|open| open.bound > floor);
        self.bytes = self.heap.iter().map(bytes_of::<P>).sum();
        self.bytes <= limit / 4 * 3
    }

    /// Follows the best parts of the best set down. It backs up only while there is no answer.
    fn dive<P: Space<Set = S>>(&self, space: &mut P) {
        let mut stack: Vec<_> =
            self.heap.peek().filter(|_| P::DIVES).cloned().into_iter().collect();
        for _ in 0..LONGEST_DIVE {
            let Some(open) = stack.pop().filter(|open| open.bound > space.floor()) else { break };
            let waiting = stack.len();
            space.split(&[open], &mut stack);
            if stack.len() == waiting && space.floor() > f64::NEG_INFINITY {
                break;
            }
            stack[waiting..].sort();
        }
    }
}
