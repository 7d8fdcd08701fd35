"""Active vision: tasks that are observed through a movable, foveated retina, and the `Fovea` wrapper."""
