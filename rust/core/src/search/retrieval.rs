//! The best boxes in a collection of images, from one queue (Lampert, 2009).
//!
//! Each entry is an image, with the bound of the boxes that it still has open. The best image's
//! search runs for a while and goes back into the queue, so only a few tables exist at a time. An
//! image leaves once it cannot beat its own best box, or the last of the best images.

use std::sync::{Mutex, PoisonError};

use super::boxes::Boxes;
use super::{BoxSet, Budget, Histogram, Open, Options, Query, Queue, Space, Stop, Window};
use crate::words::Words;
use crate::{Deadline, Error, Result, threads};

/// Steps in an image's first turn, which pay for its table. Each turn doubles the total.
const FIRST_TURN: u64 = 4096;
const IMAGES_AT_ONCE: usize = 8;

/// The best box of one image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// An index into the images.
    pub image: usize,
    /// The box.
    pub window: Window,
    /// Its likeness to the query.
    pub score: f64,
}

/// The result of [`retrieve`].
#[derive(Clone, Debug)]
pub struct Retrieved {
    /// Best first, at most one for an image.
    pub hits: Vec<Hit>,
    /// No box that was not looked at scores more than this above the last hit.
    pub gap: f64,
    /// Sets of boxes that were split, in all images.
    pub steps: u64,
    /// Why the search ended.
    pub stop: Stop,
}

#[derive(Clone, Copy)]
struct Image {
    index: usize,
    /// Memory of its suspended search.
    bytes: usize,
}

struct Collection<'a> {
    images: &'a [&'a Words],
    query: &'a Query,
    options: &'a Options,
    deadline: &'a Deadline<'a>,
    suspended: Vec<Mutex<Option<Queue<BoxSet>>>>,
    hits: Vec<Hit>,
    steps: u64,
    error: Option<Error>,
}

struct Turn {
    best: Option<(Window, f64)>,
    rest: Option<Open<Image>>,
    steps: u64,
}

impl Collection<'_> {
    fn turn(&self, index: usize) -> Result<Turn> {
        let quality = Histogram::new(self.images[index], self.query)?;
        let own = self.hits.iter().find(|hit| hit.image == index).map(|hit| hit.score);
        let floor = own.unwrap_or(f64::NEG_INFINITY).max(self.floor());
        let mut boxes = Boxes::new(&quality, &self.options.limits, &[], floor);
        let mut slot = self.suspended[index].lock().unwrap_or_else(PoisonError::into_inner);
        let mut queue = slot.take().unwrap_or_else(|| boxes.start());
        let before = queue.steps();
        let budget = Budget { steps: FIRST_TURN.max(2 * before), ..self.options.budget };
        let stop = queue.run(&mut boxes, budget, self.deadline);
        let mut turn = Turn { best: boxes.best, rest: None, steps: queue.steps() - before };
        if stop != Stop::Proven {
            // An image that alone fills the memory has to end the whole search.
            let bytes =
                if stop == Stop::Memory { budget.bytes.max(queue.bytes()) } else { queue.bytes() };
            turn.rest = Some(Open {
                bound: queue.bound(),
                size: index as u64,
                set: Image { index, bytes },
            });
            *slot = Some(queue);
        }
        Ok(turn)
    }

    fn record(&mut self, hit: Hit) {
        self.hits.retain(|other| other.image != hit.image);
        let place =
            self.hits.partition_point(|other| (other.score, hit.image) > (hit.score, other.image));
        self.hits.insert(place, hit);
        self.hits.truncate(self.options.count);
    }
}

impl Space for Collection<'_> {
    type Set = Image;
    const DIVES: bool = false;

    fn batch(&self) -> usize {
        IMAGES_AT_ONCE
    }

    fn floor(&self) -> f64 {
        match self.options.count.checked_sub(1) {
            Some(last) if self.error.is_none() => {
                self.hits.get(last).map_or(self.options.min_score, |hit| hit.score)
            }
            _ => f64::INFINITY,
        }
    }

    fn split(&mut self, sets: &[Open<Image>], parts: &mut Vec<Open<Image>>) {
        for (open, turn) in
            sets.iter().zip(threads::map(sets.iter(), |open| self.turn(open.set.index)))
        {
            match turn {
                Ok(Turn { best, rest, steps }) => {
                    if let Some((window, score)) = best {
                        self.record(Hit { image: open.set.index, window, score });
                    }
                    parts.extend(rest);
                    self.steps += steps;
                }
                Err(error) => self.error = Some(error),
            }
        }
    }

    fn held_bytes(image: &Image) -> usize {
        image.bytes
    }
}

/// The `options.count` images whose best boxes are most like the query. The budget's steps count
/// turns of images.
pub fn retrieve(
    images: &[&Words],
    query: &Query,
    options: &Options,
    deadline: &Deadline,
) -> Result<Retrieved> {
    options.check()?;
    let root = |(index, words): (usize, &&Words)| {
        Ok(Open {
            bound: query.image_bound(words)?,
            size: index as u64,
            set: Image { index, bytes: 0 },
        })
    };
    let roots: Result<Vec<_>> = threads::map(images.iter().enumerate(), root).into_iter().collect();
    let mut queue = Queue::new::<Collection>(roots?);
    let suspended = images.iter().map(|_| Mutex::default()).collect();
    let mut collection = Collection {
        images,
        query,
        options,
        deadline,
        suspended,
        hits: Vec::new(),
        steps: 0,
        error: None,
    };
    let stop = queue.run(&mut collection, options.budget, deadline);
    let gap = queue.gap(stop, collection.floor());
    collection
        .error
        .map_or(Ok(Retrieved { hits: collection.hits, gap, steps: collection.steps, stop }), Err)
}
