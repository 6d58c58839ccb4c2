"""Slopes and Jacobians of fields whose last three axes are space."""

import numpy as np

IDENTITY = np.eye(3, dtype=np.float32)[:, :, None, None, None]


def slopes(array: np.ndarray, step_mm: np.ndarray) -> np.ndarray:
    """The gradient, on a new first axis; zero across a single slice."""
    found = np.zeros((3, *array.shape), np.float32)
    for axis in range(3):
        if array.shape[axis - 3] > 1:
            found[axis] = np.gradient(array, float(step_mm[axis]), axis=axis - 3)
    return found


def determinant(matrices: np.ndarray) -> np.ndarray:
    """Of 3 x 3 matrices on the first two axes."""
    return (matrices[0] * np.cross(matrices[1], matrices[2], axis=0)).sum(axis=0)


def inverse_transposed(matrices: np.ndarray) -> np.ndarray:
    cofactors = np.array([np.cross(matrices[row - 2], matrices[row - 1], axis=0) for row in range(3)])
    return cofactors / (matrices[0] * cofactors[0]).sum(axis=0)
