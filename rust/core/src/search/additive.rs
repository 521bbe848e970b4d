//! A sum of any function of each word's count. An SVM with an intersection kernel is one.

use super::histogram::{LANES, integrate};
use super::weights::{check_sum, check_table, corners};
use super::{BoxSet, Map, Quality};
use crate::Result;
use crate::error::ensure;
use crate::memory::check_array;
use crate::simd::vectorized;
use crate::words::Words;

/// For each word and count, all that its curve has risen so far, and all that it has fallen.
pub struct Curves {
    rises: Vec<f32>,
    falls: Vec<f32>,
    words: usize,
    counts: usize,
}

impl Curves {
    /// A row for each word, with its score at a count of 1, 2 and so on. The last holds from there
    /// on, and a count of 0 scores 0. Scores are formed in `f32`.
    pub fn new(scores: Map<f64>) -> Result<Self> {
        check_sum(scores.values.iter().map(|score| score.abs() * 1e270).sum())?;
        let (words, counts) = (scores.height, scores.width + 1);
        ensure!(
            words > 0 && counts <= 1 << 16,
            Argument,
            "curves need a word, and at most 65,535 counts"
        );
        check_array::<[f32; 2]>(&[words, counts], "the curves", "use fewer words or counts")?;
        let mut rises = vec![0.0; words.next_multiple_of(LANES) * counts];
        let mut falls = rises.clone();
        for word in 0..words {
            let (mut risen, mut before) = (0.0, 0.0);
            for (at, &score) in (word * counts + 1..).zip(scores.row(word)) {
                (risen, before) = (risen + (score - before).max(0.0), score);
                (rises[at], falls[at]) = (risen as f32, (risen - score) as f32);
            }
        }
        Ok(Self { rises, falls, words, counts })
    }
}

/// A set's bound takes the rises at the counts of its union, and the falls at its intersection's.
pub struct Additive<'a> {
    words: &'a Words,
    curves: &'a Curves,
    table: Vec<[u32; LANES]>,
}

impl<'a> Additive<'a> {
    /// Builds the integral histograms of an image's words.
    pub fn new(words: &'a Words, curves: &'a Curves) -> Result<Self> {
        words.check_vocabulary(curves.words)?;
        let blocks = curves.words.div_ceil(LANES);
        check_table(words.grid(), blocks * size_of::<[u32; LANES]>())?;
        Ok(Self {
            words,
            curves,
            table: vectorized!(_ => integrate(words, blocks, |word| word as usize)),
        })
    }

    #[inline(always)]
    fn sum(&self, values: &[f32], window: [u32; 4]) -> f64 {
        let (blocks, counts) = (self.curves.words.div_ceil(LANES), self.curves.counts);
        let lines @ [left, top, right, bottom] = self.words.lines(window);
        if left == right || top == bottom {
            return 0.0;
        }
        let [a, b, c, d] = corners(lines, self.words.grid()[0] + 1)
            .map(|corner| &self.table[corner * blocks..][..blocks]);
        let mut sums = [0.0; 8];
        for (block, values) in values.chunks_exact(LANES * counts).enumerate() {
            let mut places = [0; LANES];
            for (i, place) in places.iter_mut().enumerate() {
                *place = (i * counts) as u32
                    + ((d[block][i] - c[block][i]) - (b[block][i] - a[block][i]))
                        .min(counts as u32 - 1);
            }
            for (i, place) in places.into_iter().enumerate() {
                sums[i % 8] += values[place as usize];
            }
        }
        sums.into_iter().map(f64::from).sum()
    }
}

impl Quality for Additive<'_> {
    fn size(&self) -> [u32; 2] {
        self.words.size()
    }

    fn upper_bound(&self, set: &BoxSet) -> f64 {
        vectorized!(_ => self.sum(&self.curves.rises, set.union()) - self.sum(&self.curves.falls, set.intersection()))
    }
}
