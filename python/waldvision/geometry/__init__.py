"""Robust two-view geometry."""
