"""WaldBoost object detection and its training."""
