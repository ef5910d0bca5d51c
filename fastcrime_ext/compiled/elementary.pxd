from fastcrime_ext.compiled.lanes cimport Lanes


cdef extern from "elementary.h" nogil:
    double total_of(Lanes parts)
    Lanes first_lanes(Py_ssize_t n)
    Lanes square_roots(Lanes a)
    Lanes powers_of_two(Lanes x, double lift)
    Lanes quarter_sines(Lanes x)
    Lanes squared_angles(Lanes squared_chords)
