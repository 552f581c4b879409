"""One Gauss-Newton step of a sparse problem that is given in small dense blocks."""

import numpy as np
from scipy.sparse import csc_matrix
from scipy.sparse.linalg import splu

from ddf_perception.arrays import Array

FIXED = -1


class NormalEquations:
    def __init__(self, unknowns: int) -> None:
        self._size = unknowns + 1  # a last, unused unknown takes the FIXED columns
        self._gradient = np.zeros(self._size)
        diagonal = np.arange(self._size, dtype=np.int32)
        self._entries = [(np.full(self._size, 1e-9), diagonal, diagonal)]  # of the Hessian

    def add(self, residuals: Array, jacobians: Array, columns: Array) -> None:
        """Shapes (block, residual), (block, residual, column) and (block, column)."""
        columns = (columns % self._size).astype(np.int32)
        transposed = jacobians.transpose(0, 2, 1)
        row, column = np.broadcast_arrays(columns[:, :, None], columns[:, None, :])
        self._entries.append(((transposed @ jacobians).ravel(), row.ravel(), column.ravel()))
        np.add.at(self._gradient, columns, (transposed @ residuals[..., None])[..., 0])

    def solve(self) -> Array:
        """The step for each unknown, then a zero, so that indexing by FIXED reads no step."""
        values, *places = map(np.concatenate, zip(*self._entries, strict=True))
        hessian = csc_matrix((values, tuple(places)))[:-1, :-1]
        factors = splu(hessian, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        return np.append(-factors.solve(self._gradient[:-1]), 0)
