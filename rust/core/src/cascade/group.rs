//! OpenCV's `groupRectangles`.

/// A window that passed every stage, or a group of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// x, y, width and height.
    pub rect: [i64; 4],
    /// The windows in the group.
    pub count: u32,
    /// The highest sum of the last stage among them.
    pub weight: f64,
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// Averages each set of more than `min_neighbors` similar hits, and drops weak groups that lie in
/// strong ones. Edges are similar within `eps` of the smaller box's mean side. As in OpenCV,
/// places and sizes have to fit 32 bits.
pub fn group(hits: Vec<Hit>, min_neighbors: u32, eps: f64) -> Vec<Hit> {
    if min_neighbors == 0 {
        return hits;
    }
    let mut parents: Vec<usize> = (0..hits.len()).collect();
    let mut sorted: Vec<_> = hits.iter().map(|hit| hit.rect).zip(0..).collect();
    sorted.sort_unstable();
    for (place, &(a, first)) in sorted.iter().enumerate() {
        let reach = |b: [i64; 4]| eps * (a[2].min(b[2]) + a[3].min(b[3])) as f64 * 0.5;
        let mut rest = &sorted[place + 1..];
        while let Some(&(b, second)) =
            rest.first().filter(|(b, _)| (b[0] - a[0]) as f64 <= reach(a))
        {
            // Skipping the far parts of each column keeps the work linear in a crowded image's area.
            let below = |other: [i64; 4]| (other[1] - a[1]) as f64;
            if below(b).abs() > reach(a) {
                let skipped = |other: [i64; 4]| {
                    other[0] == b[0] && (below(b) > reach(a) || -below(other) > reach(a))
                };
                rest = &rest[rest.partition_point(|&(other, _)| skipped(other))..];
                continue;
            }
            rest = &rest[1..];
            let [x, y, w, h] = [0, 1, 2, 3].map(|i| a[i] - b[i]);
            if x.abs().max(y.abs()).max((x + w).abs()).max((y + h).abs()) as f64 <= reach(b) {
                let (a, b) = (root(&mut parents, first), root(&mut parents, second));
                parents[a.max(b)] = a.min(b);
            }
        }
    }
    let mut groups = vec![Hit { rect: [0; 4], count: 0, weight: f64::NEG_INFINITY }; hits.len()];
    for (index, hit) in hits.iter().enumerate() {
        let sums = &mut groups[root(&mut parents, index)];
        *sums = Hit {
            rect: [0, 1, 2, 3].map(|i| sums.rect[i] + hit.rect[i]),
            count: sums.count + 1,
            weight: sums.weight.max(hit.weight),
        };
    }
    groups.retain(|group| group.count > min_neighbors);
    for group in &mut groups {
        group.rect = group
            .rect
            .map(|sum| (sum as f32 * (1.0 / group.count as f32)).round_ties_even() as i64);
    }
    let swallows = |outer: &Hit, inner: &Hit| {
        let (a, b) = (inner.rect, outer.rect);
        (outer.count > inner.count.max(3) || inner.count < 3)
            && (0..2).all(|i| {
                let margin = (b[i + 2] as f64 * eps).round_ties_even() as i64;
                b[i] - a[i] <= margin && a[i] + a[i + 2] - b[i] - b[i + 2] <= margin
            })
    };
    groups
        .iter()
        .filter(|&inner| {
            !groups.iter().any(|outer| !std::ptr::eq(outer, inner) && swallows(outer, inner))
        })
        .copied()
        .collect()
}
