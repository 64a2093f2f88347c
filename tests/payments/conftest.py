import textwrap

import pytest


@pytest.fixture
def save(tmp_path):
    """Write a small text file, and return its path."""

    def write(text, name="payments.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode(encoding))
        return path

    return write
