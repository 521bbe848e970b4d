//! Minimum cuts by Dinic's maximum flow.

use crate::Result;
use crate::error::ensure;

const UNREACHED: u32 = u32::MAX;

/// A directed graph with what is left of each arc's capacity. Arc `i ^ 1` is the reverse of `i`.
#[derive(Clone)]
pub struct Network {
    leaving: Vec<Vec<u32>>,
    arcs: Vec<(usize, f64)>,
    distances: Vec<u32>,
}

impl Network {
    fn new(nodes: usize) -> Self {
        Self {
            leaving: vec![Vec::new(); nodes],
            arcs: Vec::new(),
            distances: vec![UNREACHED; nodes],
        }
    }

    fn connect(&mut self, from: usize, to: usize, forward: f64, backward: f64) {
        for (from, to, capacity) in [(from, to, forward), (to, from, backward)] {
            self.leaving[from].push(self.arcs.len() as u32);
            self.arcs.push((to, capacity));
        }
    }

    /// Measures distances from `source` along arcs with capacity, as far as `sink`.
    fn reaches(&mut self, source: usize, sink: usize) -> bool {
        self.distances.fill(UNREACHED);
        self.distances[source] = 0;
        let mut queue = std::collections::VecDeque::from([source]);
        while let Some(node) = queue.pop_front().filter(|&node| node != sink) {
            for &arc in &self.leaving[node] {
                let (to, capacity) = self.arcs[arc as usize];
                if capacity > 0.0 && self.distances[to] == UNREACHED {
                    self.distances[to] = self.distances[node] + 1;
                    queue.push_back(to);
                }
            }
        }
        self.distances[sink] != UNREACHED
    }

    /// Sends flow until there is `enough` or no more fits, and returns how much. In the second
    /// case, the nodes with a distance are the source's side of a minimum cut.
    fn fill(&mut self, source: usize, sink: usize, enough: f64) -> f64 {
        let mut total = 0.0;
        while total < enough && self.reaches(source, sink) {
            let (mut tried, mut path) = (vec![0; self.leaving.len()], Vec::<usize>::new());
            while total < enough {
                let node = path.last().map_or(source, |&arc| self.arcs[arc].0);
                if node == sink {
                    let flow = path.iter().map(|&arc| self.arcs[arc].1).fold(enough, f64::min);
                    for arc in path.drain(..) {
                        self.arcs[arc].1 -= flow;
                        self.arcs[arc ^ 1].1 += flow;
                    }
                    total += flow;
                } else if let Some(&arc) = self.leaving[node].get(tried[node]) {
                    let (to, capacity) = self.arcs[arc as usize];
                    if capacity > 0.0 && self.distances[to] == self.distances[node] + 1 {
                        path.push(arc as usize);
                    } else {
                        tried[node] += 1;
                    }
                } else if let Some(arc) = path.pop() {
                    tried[self.arcs[arc ^ 1].0] += 1;
                } else {
                    break;
                }
            }
        }
        total
    }

    /// The smallest foreground that minimises its nodes' `costs` plus the `weights` of the edges
    /// that leave it.
    pub fn best_labelling(costs: &[f64], edges: &[[u32; 2]], weights: &[f64]) -> Result<Vec<bool>> {
        check_edges(edges, costs.len())?;
        ensure!(
            weights.len() == edges.len() && weights.iter().all(|&weight| weight >= 0.0),
            Argument,
            "there must be a weight for each edge, and none negative"
        );
        ensure!(
            costs.iter().chain(weights).map(|value| value.abs()).sum::<f64>().is_finite(),
            Argument,
            "costs and weights must be finite"
        );
        let (source, sink, mut network) =
            (costs.len(), costs.len() + 1, Self::new(costs.len() + 2));
        for (node, &cost) in costs.iter().enumerate() {
            let (from, to) = if cost < 0.0 { (source, node) } else { (node, sink) };
            network.connect(from, to, cost.abs(), 0.0);
        }
        for (&[a, b], &weight) in edges.iter().zip(weights) {
            network.connect(a as usize, b as usize, weight, weight);
        }
        network.fill(source, sink, f64::INFINITY);
        Ok(network.distances[..costs.len()].iter().map(|&distance| distance != UNREACHED).collect())
    }
}

fn check_edges(edges: &[[u32; 2]], nodes: usize) -> Result<()> {
    ensure!(
        edges.as_flattened().iter().all(|&node| (node as usize) < nodes),
        Argument,
        "edges must hold node numbers below {nodes}"
    );
    Ok(())
}

/// Disjoint sets of nodes that each separate `a` from `b`, and whose `values` sum to under `limit`.
pub fn separators(
    values: &[f64],
    edges: &[[u32; 2]],
    [a, b]: [usize; 2],
    limit: f64,
) -> Result<Vec<Vec<u32>>> {
    /// Makes small sets cheaper than large ones of the same value. They are stronger constraints.
    const CREEP: f64 = 1e-7;
    check_edges(edges, values.len())?;
    ensure!(
        a != b && a.max(b) < values.len() && limit.is_finite(),
        Argument,
        "a separator needs two nodes and a finite limit"
    );
    // Node i becomes arc 2i, from 2i to 2i + 1.
    let mut network = Network::new(2 * values.len());
    for (node, value) in values.iter().enumerate() {
        network.connect(2 * node, 2 * node + 1, value.max(0.0) + CREEP, 0.0);
    }
    for &[from, to] in edges {
        network.connect(2 * from as usize + 1, 2 * to as usize, f64::INFINITY, 0.0);
        network.connect(2 * to as usize + 1, 2 * from as usize, f64::INFINITY, 0.0);
    }
    let (mut found, mut flow) = (Vec::new(), 0.0);
    loop {
        flow += network.fill(2 * a + 1, 2 * b, limit - flow + CREEP);
        if flow >= limit {
            return Ok(found);
        }
        let is_cut = |&node: &u32| {
            network.distances[2 * node as usize] != UNREACHED
                && network.distances[2 * node as usize + 1] == UNREACHED
        };
        let cut: Vec<u32> = (0..values.len() as u32).filter(is_cut).collect();
        cut.iter().for_each(|&node| network.arcs[2 * node as usize].1 = f64::INFINITY);
        let apart = cut.is_empty();
        found.push(cut);
        if apart {
            return Ok(found);
        }
    }
}
