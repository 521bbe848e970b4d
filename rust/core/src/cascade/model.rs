//! A cascade as its file defines it, checked such that a scan stays inside its window.

use crate::Result;
use crate::error::ensure;

pub(super) const MAX_SIDE: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Weighted {
    /// x, y, width and height.
    pub rect: [usize; 4],
    pub weight: f32,
}

pub(super) enum Feature {
    Haar {
        rects: Vec<Weighted>,
        tilted: bool,
    },
    /// The top left cell of 3x3.
    Lbp([usize; 4]),
}

/// What sends a window to the first child.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Below(f32),
    /// A set of the 256 patterns.
    Among([u32; 8]),
}

#[derive(Clone, Copy)]
pub(super) enum Child {
    Leaf(f32),
    Node(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub feature: usize,
    pub test: Test,
    pub children: [Child; 2],
}

/// The root is first. In a [`Model`], every child comes after its parent.
pub(super) type Tree = Vec<Node>;

pub(super) struct Stage {
    pub threshold: f32,
    pub trees: Vec<Tree>,
}

pub(super) struct Model {
    pub window: [usize; 2],
    pub features: Vec<Feature>,
    pub stages: Vec<Stage>,
    pub is_haar: bool,
    pub has_tilted: bool,
}

/// The corners of a rectangle in its integral image. The first and last count positively.
#[inline(always)]
pub(super) fn corners([x, y, w, h]: [usize; 4], tilted: bool) -> [[usize; 2]; 4] {
    if tilted {
        [[x, y], [x - h, y + h], [x + w, y + w], [x + w - h, y + w + h]]
    } else {
        [[x, y], [x + w, y], [x, y + h], [x + w, y + h]]
    }
}

/// The nodes that the root leads to, in the order in which they are met.
fn ordered(tree: &Tree, features: usize) -> Result<Tree> {
    ensure!(!tree.is_empty(), Model, "a tree has no node");
    let (mut nodes, mut seen, mut next) = (vec![tree[0]], vec![false; tree.len()], 0);
    seen[0] = true;
    while let Some(&Node { feature, children, .. }) = nodes.get(next) {
        ensure!(feature < features, Model, "feature {feature} is out of range");
        for (side, child) in children.into_iter().enumerate() {
            if let Child::Node(index) = child {
                ensure!(index < tree.len(), Model, "node {index} is out of range");
                ensure!(
                    !std::mem::replace(&mut seen[index], true),
                    Model,
                    "a tree has a cycle, or reaches node {index} twice"
                );
                nodes[next].children[side] = Child::Node(nodes.len());
                nodes.push(tree[index]);
            }
        }
        next += 1;
    }
    Ok(nodes)
}

impl Model {
    pub fn new(window: [usize; 2], features: Vec<Feature>, mut stages: Vec<Stage>) -> Result<Self> {
        let [width, height] = window;
        ensure!(
            window.iter().all(|side| (3..=MAX_SIDE).contains(side)),
            Model,
            "its window is {width}x{height}; sides must be from 3 to {MAX_SIDE}"
        );
        ensure!(
            !stages.is_empty() && stages.iter().all(|stage| !stage.trees.is_empty()),
            Model,
            "it has no stages, or a stage without trees"
        );
        for (index, feature) in features.iter().enumerate() {
            let inside = match feature {
                Feature::Haar { rects, tilted } => {
                    rects.iter().all(|&Weighted { rect: [x, y, w, h], .. }| {
                        x + w <= width
                            && if *tilted { x >= h && y + w + h <= height } else { y + h <= height }
                    })
                }
                &Feature::Lbp([x, y, w, h]) => x + 3 * w <= width && y + 3 * h <= height,
            };
            ensure!(inside, Model, "feature {index} reaches outside the {width}x{height} window");
        }
        for tree in stages.iter_mut().flat_map(|stage| &mut stage.trees) {
            *tree = ordered(tree, features.len())?;
        }
        let is_haar = matches!(features[0], Feature::Haar { .. });
        let has_tilted =
            features.iter().any(|feature| matches!(feature, Feature::Haar { tilted: true, .. }));
        Ok(Self { window, features, stages, is_haar, has_tilted })
    }
}
