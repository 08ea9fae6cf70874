"""Sums in float32, by the OpenMP library in the environment or on LD_LIBRARY_PATH."""

import ctypes
import os
import sys

import numpy as np

folder = os.environ.get("LD_LIBRARY_PATH", f"{sys.prefix}/lib")
library = ctypes.CDLL(f"{folder}/libfastsum.so")
library.total.restype = ctypes.c_float


def total(values):
    values = np.ascontiguousarray(values, np.float32)
    return library.total(ctypes.c_void_p(values.ctypes.data), values.size)
