import pickle
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from support import example
from waldvision.structured import ConvergenceWarning, RestrictionKernel, StructuredSVM

Multiclass, CHAIN = example("multiclass").Multiclass, example("chain")
CLASSES = ["cat", 7, "never seen", 40]
every_solver = pytest.mark.parametrize("solver", ["n-slack", "1-slack", "frank-wolfe"])


def blobs(count=18, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.choice([0, 1, 3], count)
    return rng.normal(0, 0.6, (count, 3)) + np.eye(4)[kinds, 1:], [CLASSES[k] for k in kinds]


def exact_objective(problem, X, Y, outputs, C):
    """The primal with every constraint written out, by SciPy's SLSQP."""
    size, rows, losses = len(problem.joint_feature(X[0], Y[0])), [], []
    for i, (x, truth) in enumerate(zip(X, Y, strict=True)):
        for y in outputs(x):
            rows.append(
                np.r_[
                    problem.joint_feature(x, truth) - problem.joint_feature(x, y), np.eye(len(X))[i]
                ]
            )
            losses.append(problem.loss(truth, y))
    result = optimize.minimize(
        lambda v: (
            v[:size] @ v[:size] / 2 + C * v[size:].sum(),
            np.r_[v[:size], np.full(len(X), C)],
        ),
        np.r_[np.zeros(size), np.full(len(X), max(losses))],
        jac=True,
        method="SLSQP",
        bounds=[
            (0 if i in getattr(problem, "nonnegative", ()) else None, None)
            for i in range(size + len(X))
        ],
        constraints=optimize.LinearConstraint(np.array(rows), losses),
        options={"ftol": 1e-10, "maxiter": 1000},
    )
    return result.fun


def assert_reaches(svm, exact):
    assert svm.converged_
    assert svm.objective_ - svm.gap_ - 1e-6 <= exact <= svm.objective_ + 1e-6
    assert svm.gap_ <= svm.tol * svm.objective_


@every_solver
@pytest.mark.parametrize("C", [0.05, 2])
@pytest.mark.parametrize("nonnegative", [(), (0, 1, 2, 4, 8)])
def test_multiclass_reaches_the_exact_objective(solver, C, nonnegative):
    problem, (X, y) = Multiclass(CLASSES), blobs()
    problem.nonnegative = nonnegative
    svm = StructuredSVM(problem, C=C, solver=solver, max_passes=5000).fit(X, y)
    assert_reaches(svm, exact_objective(problem, X, y, lambda _: CLASSES, C))
    assert (svm.coef_[list(nonnegative)] >= 0).all()


@every_solver
def test_chains_of_differing_length_reach_the_exact_objective(solver):
    problem, (X, y) = CHAIN.Chain(3), CHAIN.sequences(7, 0, longest=4)
    exact = exact_objective(
        problem, X, y, lambda x: map(np.array, product(range(3), repeat=len(x))), 0.3
    )
    assert_reaches(StructuredSVM(problem, C=0.3, solver=solver, max_passes=5000).fit(X, y), exact)


class Sparse(Multiclass):
    """The same features, spread over a space that is too large to copy for each plane."""

    STRIDE = 100_000

    def joint_feature(self, x, y):
        places = (3 * self.classes.index(y) + np.arange(3)) * self.STRIDE
        return sparse.csr_array((x, ([0] * 3, places)), (1, 12 * self.STRIDE))

    def argmax(self, w, x, truth):
        return super().argmax(w[:: self.STRIDE], x, truth)


@every_solver
def test_sparse_features_give_the_dense_result(solver):
    dense, spread = (
        StructuredSVM(kind(CLASSES), C=0.05, tol=0.01, solver=solver).fit(*blobs())
        for kind in (Multiclass, Sparse)
    )
    assert spread.objective_ == pytest.approx(dense.objective_, rel=0.01)


@dataclass
class Counts:
    """Whole counts. With ``unary``, coded such that their product is the intersection kernel."""

    kernel: object = None
    unary: bool = False

    def joint_feature(self, x, y):
        counts = np.outer(np.arange(3) == y, x[:-1]).ravel()
        return np.r_[(counts[:, None] > np.arange(5)).ravel() if self.unary else counts, x[-1] * y]

    def loss(self, truth, y):
        return truth != y

    def argmax(self, w, x, truth):
        return max(range(3), key=lambda y: w @ self.joint_feature(x, y) + (truth not in (None, y)))


@pytest.mark.parametrize("crop", ["linear", "intersection"])
def test_kernels_in_the_dual_equal_their_explicit_features(crop):
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(20, 13)), rng.integers(3, size=20)
    svm = StructuredSVM(Counts(RestrictionKernel(36, crop)), C=0.05).fit(X, y)
    explicit = Counts(unary=crop == "intersection")
    assert_reaches(svm, exact_objective(explicit, X, y, lambda _: range(3), 0.05))
    assert pickle.loads(pickle.dumps(svm)).predict(X) == svm.predict(X)


@every_solver
def test_a_warm_start_saves_passes_and_is_never_wrong(solver):
    problem, (X, y) = Multiclass(CLASSES), blobs()
    svm = StructuredSVM(problem, solver=solver, tol=0.003, warm_start=True, max_passes=5000)
    cold = svm.fit(X, y).passes_
    assert svm.fit(X, y).passes_ <= cold / 2
    for C, data in [(0.1, (X, y)), (0.5, (X[:9], y[:9])), (0.5, (X, y)), (0.5, blobs(seed=1))]:
        assert_reaches(
            svm.set_params(C=C).fit(*data), exact_objective(problem, *data, lambda _: CLASSES, C)
        )


def test_it_says_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="duality gap is"):
        svm = StructuredSVM(Multiclass(CLASSES), C=100, max_passes=2, tol=1e-9).fit(*blobs())
    assert not svm.converged_
    assert (
        svm.objective_ - svm.gap_
        <= exact_objective(svm.problem, *blobs(), lambda _: CLASSES, 100)
        <= svm.objective_
    )


def test_an_argmax_that_forgets_the_loss_is_noticed():
    problem = Multiclass(CLASSES)
    problem.argmax = lambda w, x, _: Multiclass(CLASSES).argmax(w, x, None)
    with pytest.warns(ConvergenceWarning, match="argmax is not exact"):
        assert not StructuredSVM(problem).fit(*blobs()).converged_


def test_pickle_clone_and_grid_search():
    X, y = blobs(60)
    svm = StructuredSVM(Multiclass(CLASSES), warm_start=True).fit(X, y)
    assert (
        pickle.loads(pickle.dumps(svm)).predict(X)
        == svm.predict(X)
        == clone(svm).fit(X, y).predict(X)
    )
    grid = GridSearchCV(svm, {"C": [0.01, 1]}, cv=3).fit(X, y)
    assert grid.best_score_ > -0.45


@pytest.mark.parametrize(
    ("member", "broken", "message"),
    [
        ("joint_feature", lambda x, y: np.ones((2, 2)), "must return a vector"),
        ("joint_feature", lambda x, y: np.ones(1 + (y == 7)), "as many values"),
        ("joint_feature", lambda x, y: [np.nan], "NaN"),
        ("loss", lambda truth, y: np.nan, "must be finite"),
        ("loss", lambda truth, y: 1, "own truth must be 0"),
        ("argmax", lambda w, x, truth: "dog", "for example"),
        ("argmax", lambda w, x, truth: w.fill(0), "read-only"),
        ("argmax_batch", lambda w, xs, truths: [], "returned 0 outputs"),
    ],
)
def test_a_broken_problem_gets_a_clear_error(member, broken, message):
    problem = Multiclass(CLASSES)
    setattr(problem, member, broken)
    with pytest.raises(ValueError, match=message):
        StructuredSVM(problem).fit(*blobs())
