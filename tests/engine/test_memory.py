import numpy as np
import pytest

from fastcrime._engine.memory import empty_aligned


@pytest.mark.parametrize(("shape", "unit"), [((0, 3), 1), ((1,), 1), ((5, 7), 64), ((3, 100_001), 1 << 21)])
def test_an_array_starts_on_a_cache_line_or_a_huge_page(shape, unit):
    array = empty_aligned(*shape, dtype=np.int32)
    assert (array.shape, array.dtype, array.flags.carray) == (shape, np.int32, True)
    assert array.ctypes.data % unit == 0
