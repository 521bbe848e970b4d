"""Tentative matches between two images: finding them, and verifying them by growth."""

from waldvision.matching.images import ImageMatch, match_images, sift_matches
from waldvision.matching.matches import Matches
from waldvision.matching.training import train_verifier
from waldvision.matching.verifier import Verification, Verifier, verify_matches

__all__ = [
    "ImageMatch",
    "Matches",
    "Verification",
    "Verifier",
    "match_images",
    "sift_matches",
    "train_verifier",
    "verify_matches",
]
