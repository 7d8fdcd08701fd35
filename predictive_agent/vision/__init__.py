"""Active vision: wrappers that control the gaze of a foveated environment, in front of any agent."""

from predictive_agent.vision.attention import Attention
from predictive_agent.vision.config import VisionConfig
from predictive_agent.vision.descriptors import CELL_NAMES, FEATURE_NAMES, cells, features, loops
from predictive_agent.vision.feedback import Feedback
from predictive_agent.vision.gallery import Gallery
from predictive_agent.vision.gaze import Gaze
from predictive_agent.vision.inhibition import rivalry, winner
from predictive_agent.vision.pose_normalization import LookingOver
from predictive_agent.vision.scanners import FixedSegments, Route, Scanner, SlidingWindow
from predictive_agent.vision.scanning import Scanning
from predictive_agent.vision.scene import Scene
from predictive_agent.vision.sketch import Sketch

__all__ = [
    "CELL_NAMES",
    "FEATURE_NAMES",
    "Attention",
    "Feedback",
    "FixedSegments",
    "Gallery",
    "Gaze",
    "LookingOver",
    "Route",
    "Scanner",
    "Scanning",
    "Scene",
    "Sketch",
    "SlidingWindow",
    "VisionConfig",
    "cells",
    "features",
    "loops",
    "rivalry",
    "winner",
]
