"""What every task is built from: the `Task` interface, its compiled kernels and its Gymnasium environments."""
