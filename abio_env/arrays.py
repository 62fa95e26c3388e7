"""Names for the array types in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
# Structured arrays and their rows. Compiled code reads their fields as attributes.
Records: TypeAlias = Any
Record: TypeAlias = Any
