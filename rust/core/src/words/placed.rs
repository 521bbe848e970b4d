//! An image's words, on the grid of the rows and columns that hold any.

use crate::Result;
use crate::error::ensure;

/// A word at a place on the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature {
    /// Counting only the rows that hold a word.
    pub row: u16,
    /// Counting only the columns that hold a word.
    pub column: u16,
    /// An index into the vocabulary.
    pub word: u32,
}

/// Words at pixels of an image. Tables over them leave out empty rows and columns.
#[derive(Clone, Debug)]
pub struct Words {
    features: Vec<Feature>,
    /// For each pixel edge across and down, the occupied columns or rows before it.
    lines: [Vec<u16>; 2],
    vocabulary: usize,
}

impl Words {
    /// The greatest width or height of an image.
    pub const MAX_SIDE: u32 = u16::MAX as u32;

    /// `features` holds x, y and word.
    pub fn new(size: [u32; 2], features: &[[u32; 3]]) -> Result<Self> {
        let [width, height] = size;
        ensure!(
            width.max(height) <= Self::MAX_SIDE,
            Argument,
            "the image is {width}x{height}, but words allow sides of at most {}",
            Self::MAX_SIDE
        );
        ensure!(features.len() < 1 << 31, Argument, "an image can have at most 2^31 words");
        let mut lines = size.map(|side| vec![0u16; side as usize + 1]);
        for &[x, y, _] in features {
            ensure!(
                x < width && y < height,
                Argument,
                "the point ({x}, {y}) is outside the {width}x{height} image"
            );
            (lines[0][x as usize + 1], lines[1][y as usize + 1]) = (1, 1);
        }
        for lines in &mut lines {
            (1..lines.len()).for_each(|edge| lines[edge] += lines[edge - 1]);
        }
        let place = |&[x, y, word]: &[u32; 3]| Feature {
            row: lines[1][y as usize],
            column: lines[0][x as usize],
            word,
        };
        let mut features: Vec<_> = features.iter().map(place).collect();
        features.sort_by_key(|feature| (feature.row, feature.column));
        let vocabulary =
            features.iter().map(|feature| feature.word as usize + 1).max().unwrap_or(0);
        Ok(Self { features, lines, vocabulary })
    }

    /// The reverse of [`Self::new`], in reading order.
    pub fn to_rows(&self) -> Vec<[u32; 3]> {
        let [xs, ys] = self.lines.each_ref().map(|lines| {
            (0..)
                .zip(lines.windows(2))
                .filter(|(_, pair)| pair[0] < pair[1])
                .map(|(pixel, _)| pixel)
                .collect::<Vec<u32>>()
        });
        self.features
            .iter()
            .map(|f| [xs[usize::from(f.column)], ys[usize::from(f.row)], f.word])
            .collect()
    }

    /// The width and height of the image.
    pub fn size(&self) -> [u32; 2] {
        self.lines.each_ref().map(|lines| lines.len() as u32 - 1)
    }

    /// Sorted by row, then column.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The occupied columns and rows.
    #[inline(always)]
    pub(crate) fn grid(&self) -> [usize; 2] {
        self.lines.each_ref().map(|lines| lines[lines.len() - 1].into())
    }

    /// The grid line at a pixel edge; `axis` 0 is across.
    #[inline(always)]
    pub(crate) fn line(&self, axis: usize, edge: u32) -> u32 {
        self.lines[axis][edge as usize].into()
    }

    #[inline(always)]
    pub(crate) fn lines(&self, [left, top, right, bottom]: [u32; 4]) -> [u32; 4] {
        [self.line(0, left), self.line(1, top), self.line(0, right), self.line(1, bottom)]
    }

    pub(crate) fn check_vocabulary(&self, words: usize) -> Result<()> {
        ensure!(
            self.vocabulary <= words,
            Argument,
            "the image has word {}, but there are values for only {words} words",
            self.vocabulary - 1
        );
        Ok(())
    }
}
