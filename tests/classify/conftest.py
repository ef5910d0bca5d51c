import pytest

from fastcrime.classify import classify
from fastcrime.datasets import synthetic_city


@pytest.fixture(scope="session")
def city():
    return synthetic_city(2500, days=400)


@pytest.fixture(scope="session")
def result(city):
    return classify(city, test_from="2022-11-15")
