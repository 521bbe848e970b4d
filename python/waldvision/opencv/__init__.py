"""Stand-ins for parts of ``cv2``, with its names, arguments and return forms."""

from waldvision.opencv.geometry import *  # noqa: F403
