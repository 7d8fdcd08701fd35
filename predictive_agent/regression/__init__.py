"""Model trees, randomised forests, polynomial regression and nearest-neighbour scans, on plain arrays."""
