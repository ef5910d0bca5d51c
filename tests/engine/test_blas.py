import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastcrime._engine.blas import serial_blas


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_of_overlapping_callers_leaves():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("This BLAS does not let its threads be set.")
        first = serial_blas()
        first.__enter__()
        with serial_blas():
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == {2}
