"""Array annotations. The docstring or comment beside each use gives the shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type BoolArray = NDArray[np.bool_]
type ByteArray = NDArray[np.uint8]
type IntArray = NDArray[np.integer[Any]]
type FloatArray = NDArray[np.floating[Any]]
type RecordArray = NDArray[Any]  # of a structured dtype

# One element of a structured array. In compiled code its fields are attributes that write to the array.
type Record = Any
