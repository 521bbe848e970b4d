//! Finds the line that most inliers lie on, if there is one. A line fixes no model.

/// The line is fitted to about this many inliers.
const FITTED: usize = 24;

pub(super) struct Line {
    /// The index of the image's x in a match.
    axis: usize,
    middle: [f32; 2],
    normal: [f32; 2],
    tolerance: f32,
}

impl Line {
    /// By least squares, dropping the farthest points a few at a time.
    pub fn through_most(inliers: &[[f32; 4]], axis: usize, tolerance: f32) -> Option<Self> {
        let mut rows: Vec<_> =
            inliers.iter().step_by(inliers.len() / FITTED + 1).copied().collect();
        let (least, dropped) = ((rows.len() / 2 + 1).max(3), rows.len().div_ceil(6));
        while rows.len() >= least {
            let line = Self::fit(&rows, axis, tolerance);
            if rows.iter().all(|row| line.holds(row)) {
                return Some(line);
            }
            rows.sort_unstable_by_key(|row| line.distance(row).to_bits());
            rows.truncate(rows.len() - dropped);
        }
        None
    }

    fn fit(rows: &[[f32; 4]], axis: usize, tolerance: f32) -> Self {
        let middle =
            [0, 1].map(|i| rows.iter().map(|row| row[axis + i]).sum::<f32>() / rows.len() as f32);
        let (mut cos, mut sin) = (0.0, 0.0);
        for row in rows {
            let (x, y) = (row[axis] - middle[0], row[axis + 1] - middle[1]);
            (cos, sin) = (cos + x * x - y * y, sin + 2.0 * x * y);
        }
        let (sin, cos) = (f32::atan2(sin, cos) / 2.0).sin_cos();
        Self { axis, middle, normal: [-sin, cos], tolerance }
    }

    fn distance(&self, row: &[f32; 4]) -> f32 {
        let [x, y] = [0, 1].map(|i| (row[self.axis + i] - self.middle[i]) * self.normal[i]);
        (x + y).abs()
    }

    pub fn holds(&self, row: &[f32; 4]) -> bool {
        self.distance(row) <= self.tolerance
    }
}
