import pytest

from payweir.payments import read_payments


@pytest.fixture
def files(tmp_path):
    """Save each text, or bytes, as a file of its own, and return their paths."""

    def save(*contents):
        paths = [tmp_path / f"{number}.msg" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return paths

    return save


@pytest.fixture
def reading(files):
    return lambda *contents, **options: read_payments(files(*contents), as_written=True, **options)


@pytest.fixture
def one(reading):
    """The only payment in these files."""

    def read(*contents, **options):
        (payment,) = reading(*contents, **options).payments.to_dicts()
        return payment

    return read
