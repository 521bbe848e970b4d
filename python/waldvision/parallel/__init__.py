"""Long jobs: spreading them over threads or machines, and showing their progress."""
