"""Copies ranges of an array, without the GIL. zarengine.kernels.ragged checks the arguments."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy


def copy_from(const int64_t[::1] addresses, const int64_t[::1] bounds, uint8_t[::1] target):
    cdef Py_ssize_t index
    with nogil:
        for index in range(addresses.shape[0]):
            memcpy(&target[bounds[index]], <const void *>addresses[index], bounds[index + 1] - bounds[index])
