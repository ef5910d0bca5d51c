import pytest

from fastcrime import read_incidents


@pytest.fixture
def write(tmp_path):
    def write(content, name="crimes.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """Read lines of text as one file."""
    return lambda *lines, **options: read_incidents(write("\n".join(lines) + "\n"), **options)
