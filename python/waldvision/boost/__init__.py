"""Boosting and sequential decisions, over any source of measurements."""
