# What growing scikit-learn's trees and reading them share.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    LEAF = -1
    UNDEFINED = -2
    AHEAD = 32  # Steps of a loop by which it asks for scattered memory; a convention.

# A node of scikit-learn's trees starts with a `Node` and ends with a `Summary`. From 1.10, the categories of a
# categorical split lie between the two.
cdef struct Node:
    Py_ssize_t left_child
    Py_ssize_t right_child
    Py_ssize_t feature
    double threshold

cdef struct Summary:
    double impurity
    Py_ssize_t n_node_samples
    double weighted_n_node_samples
    uint8_t missing_go_to_left
    int8_t split_kind  # From 1.10: LEAF, or 0 for a threshold. Before, it is padding.

cdef struct Nodes:
    char *first
    Py_ssize_t size  # Of a node, in bytes.


cdef inline Nodes nodes_of(object array) except *:
    return Nodes(<char *>address(array), array.itemsize)


cdef inline Node *node_at(Nodes nodes, Py_ssize_t i) noexcept nogil:
    return <Node *>(nodes.first + i * nodes.size)


cdef inline Summary *summary_at(Nodes nodes, Py_ssize_t i) noexcept nogil:
    return <Summary *>(nodes.first + (i + 1) * nodes.size - sizeof(Summary))


cdef inline uint32_t ordered_bits(float value) noexcept nogil:
    # An integer that orders as `value` does, is the same for both zeros, and keeps its trailing zero bits.
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return 0x80000000u - (bits & 0x7FFFFFFFu) if bits >> 31 else 0x80000000u + bits


cdef inline float from_ordered_bits(uint32_t bits) noexcept nogil:
    cdef float value
    bits = bits - 0x80000000u if bits >> 31 else 0x80000000u | (0x80000000u - bits)
    memcpy(&value, &bits, 4)
    return value


cdef inline void *address(object array) except NULL:
    # Of an array's first element. The caller keeps the array alive.
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef inline void *first = view.buf
    PyBuffer_Release(&view)
    return first
