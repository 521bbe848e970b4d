"""Localizers: SVMs that score boxes, with Efficient Subwindow Search to find the best."""
