"""Structured SVMs: learn to predict any output that has joint features, a loss and an argmax."""

from waldvision.structured.kernels import Expansion, RestrictionKernel
from waldvision.structured.oracle import Problem
from waldvision.structured.svm import ConvergenceWarning, StructuredSVM

__all__ = ["ConvergenceWarning", "Expansion", "Problem", "RestrictionKernel", "StructuredSVM"]
