"""Stand-ins for parts of ``cv2``, with its names, arguments and return forms."""

from waldvision.opencv.cascade import *  # noqa: F403
from waldvision.opencv.geometry import *  # noqa: F403
