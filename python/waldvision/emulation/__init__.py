"""Fast imitations of slow detectors, learnt from unlabelled images."""
