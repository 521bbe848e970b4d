from itertools import product

import numpy as np
import pytest

import waldvision as wv
from waldvision.segment import adjacency, graph_cut


def is_connected(foreground, edges):
    reached = set(np.flatnonzero(foreground)[:1])
    for _ in foreground:
        reached |= {b for a, b in [*edges, *edges[:, ::-1]] if a in reached and foreground[b]}
    return len(reached) == foreground.sum()


def energy(foreground, costs, edges, weights):
    return (
        costs[np.arange(len(costs)), foreground.astype(int)].sum()
        + weights[foreground[edges[:, 0]] != foreground[edges[:, 1]]].sum()
    )


def test_both_solvers_equal_brute_force():
    rng, harder = np.random.default_rng(0), 0
    for _ in range(150):
        nodes = rng.integers(1, 12)
        edges = rng.integers(nodes, size=(rng.integers(2 * nodes), 2))
        if rng.random() < 0.5:
            nodes, edges = 12, adjacency(np.arange(12).reshape(3, 4))[0]
        costs = rng.normal((0, 0.7), 1, (nodes, 2)).round(rng.choice([0, 9])) * 10.0 ** rng.choice(
            [-6, 0, 6]
        )
        weights = rng.choice([0, 0.1, 0.4]) * rng.random(len(edges)) * abs(costs).mean()
        labellings = np.array(list(product([False, True], repeat=nodes)))
        energies = (
            costs[:, 0].sum()
            + labellings @ np.diff(costs)[:, 0]
            + (labellings[:, edges[:, 0]] != labellings[:, edges[:, 1]]) @ weights
        )
        best = next(energies[i] for i in energies.argsort() if is_connected(labellings[i], edges))
        plain, found = graph_cut(costs, edges, weights), wv.segment_connected(costs, edges, weights)
        near = {"abs": 1e-6 * abs(costs).max()}
        assert plain.energy == pytest.approx(energies.min(), **near)
        assert (
            best
            == pytest.approx(found.energy, **near)
            == energy(found.foreground, costs, edges, weights)
        )
        assert (found.status, found.gap, is_connected(found.foreground, edges)) == (
            "optimal",
            0,
            True,
        )
        harder += found.rounds > 0
    assert harder > 40


@pytest.mark.parametrize("limit", [0, 0.2])
def test_a_time_limit_gives_a_connected_answer_and_a_gap(limit):
    edges = adjacency(np.arange(400).reshape(20, 20))[0]
    costs = np.random.default_rng(0).normal(0.8, 1, 400)
    found = wv.segment_connected(costs, edges, 0.01, time_limit=limit)
    assert (found.status, is_connected(found.foreground, edges)) == ("time_limit", True)
    assert (
        graph_cut(costs, edges, 0.01).energy - 1e-9 <= found.energy - found.gap < found.energy < 0
    )


def test_no_nodes_and_no_gain_give_an_empty_foreground():
    assert wv.segment_connected([], []).foreground.shape == (0,)
    assert not wv.segment_connected([1, 0], [(0, 1)]).foreground.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], []), "finite"),
        (([1], [(0, 1)]), "below 1"),
        (([1, 1], [(0, 1)], -1), "negative"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        wv.segment_connected(*arguments)
