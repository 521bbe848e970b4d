//! The whole sequence of stages, on the windows that the first ones could not reject.
//!
//! Among adjacent windows one survivor would keep a whole vector running. Here survivors wait
//! until they fill a batch. Each pass starts again from the first fern, which costs little and
//! lets the passes know nothing of each other.

use fearless_simd::prelude::*;

use super::dense::COPY;
use super::model::{Cascade, Compiled};
use crate::boost::kernel::{self, Stages, Sums, set_bits};
use crate::boost::{Batch, LANES};

/// Ferns in the first pass. The windows that outlast it are packed again.
const FIRST_PASS_FERNS: usize = 256;

/// A window that passed every stage.
pub(super) struct Survivor<T> {
    pub tag: T,
    pub score: i16,
    pub box_offsets: [i16; 4],
    /// Empty unless patches are kept.
    pub patch: Vec<u8>,
}

struct Queue<T> {
    tags: Vec<T>,
    patches: Vec<u8>,
}

/// Takes patches of one class, each with a tag that says where it came from.
pub(super) struct Sieve<'a, T> {
    cascade: &'a Cascade,
    compiled: &'a Compiled,
    reject: &'a [i16],
    keep_patches: bool,
    queues: [Queue<T>; 2],
    pub survivors: Vec<Survivor<T>>,
    /// Ferns that the windows needed, each counted once however many passes repeated it.
    pub evaluations: u64,
}

impl<'a, T: Copy> Sieve<'a, T> {
    pub fn new(
        cascade: &'a Cascade,
        compiled: &'a Compiled,
        reject: &'a [i16],
        keep_patches: bool,
    ) -> Self {
        let queues = [(); 2].map(|()| Queue { tags: Vec::new(), patches: Vec::new() });
        Self {
            cascade,
            compiled,
            reject,
            keep_patches,
            queues,
            survivors: Vec::new(),
            evaluations: 0,
        }
    }

    /// Room for one more patch and [`COPY`] spare bytes. Call [`Self::run_full`] after filling it.
    #[inline(always)]
    pub fn admit(&mut self, tag: T) -> &mut [u8] {
        self.queues[0].admit(tag, self.compiled.window.patch_len())
    }

    /// Runs a batch if one is full.
    #[inline(always)]
    pub fn run_full(&mut self, batch: &mut Batch) {
        if self.queues[0].tags.len() == LANES {
            self.run(0, batch);
            if self.queues[1].tags.len() >= LANES {
                self.run(1, batch);
            }
        }
    }

    /// Runs all that still wait.
    pub fn finish(&mut self, batch: &mut Batch) {
        for pass in 0..2 {
            while !self.queues[pass].tags.is_empty() {
                self.run(pass, batch);
            }
        }
    }

    fn run(&mut self, pass: usize, batch: &mut Batch) {
        crate::simd::vectorized!(simd => self.run_with(simd, pass, batch))
    }

    /// Runs the last batch of a queue.
    #[inline(always)]
    fn run_with<S: Simd>(&mut self, simd: S, pass: usize, batch: &mut Batch) {
        let Compiled { window, ferns, planes, .. } = self.compiled;
        let (queue, later) = self.queues[pass..].split_at_mut(1);
        let (queue, len) = (&mut queue[0], window.patch_len());
        let first = queue.tags.len().saturating_sub(LANES);
        let (tags, patches) =
            (&queue.tags[first..], &queue.patches[first * len..queue.tags.len() * len]);
        let planes = batch.load(simd, *window, patches.chunks_exact(len), *planes);

        let next = later.first_mut().filter(|_| ferns.len() > 2 * FIRST_PASS_FERNS);
        let ferns = if next.is_some() { &ferns[..FIRST_PASS_FERNS] } else { &ferns[..] };
        let stages = Stages { ferns, outputs: &self.cascade.outputs, reject: self.reject };
        let wanted: [i8; LANES] = std::array::from_fn(|lane| (lane < tags.len()).into());
        let mut scores = [0; LANES];
        let outcome = kernel::run(simd, planes, stages, &wanted, &mut scores);
        self.evaluations += outcome.evaluations;

        if let Some(next) = next {
            for lane in set_bits(outcome.survivors) {
                next.admit(tags[lane], len)[..len].copy_from_slice(&patches[lane * len..][..len]);
                self.evaluations -= ferns.len() as u64;
            }
        } else if outcome.survivors != 0 {
            let offsets = regress(simd, planes, self.cascade, self.compiled);
            self.survivors.extend(set_bits(outcome.survivors).map(|lane| Survivor {
                tag: tags[lane],
                score: scores[lane],
                box_offsets: offsets.each_ref().map(|values| values[lane]),
                patch: if self.keep_patches {
                    patches[lane * len..][..len].to_vec()
                } else {
                    Vec::new()
                },
            }));
        }
        queue.tags.truncate(first);
    }
}

impl<T> Queue<T> {
    #[inline(always)]
    fn admit(&mut self, tag: T, len: usize) -> &mut [u8] {
        let start = self.tags.len() * len;
        self.tags.push(tag);
        if self.patches.len() < start + len + COPY {
            self.patches.resize(start + len + COPY, 0);
        }
        &mut self.patches[start..start + len + COPY]
    }
}

#[inline(always)]
fn regress<S: Simd>(
    simd: S,
    planes: &[u8],
    cascade: &Cascade,
    compiled: &Compiled,
) -> [[i16; LANES]; 4] {
    let mut offsets = [[0; LANES]; 4];
    for first in (0..LANES).step_by(S::u8s::LEN) {
        let mut sums = [Sums::zero(simd); 4];
        for (fern, tables) in compiled.box_ferns.iter().zip(&cascade.box_outputs) {
            let leaves = kernel::leaves(simd, &planes[first..], fern);
            for (sum, outputs) in sums.iter_mut().zip(tables) {
                sum.add(simd, outputs, leaves);
            }
        }
        for (sum, out) in sums.into_iter().zip(&mut offsets) {
            sum.store(&mut out[first..]);
        }
    }
    offsets
}
