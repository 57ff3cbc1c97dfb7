"""The chosen back end against the best forced one, as a matrix fills in and as families grow."""
from collections.abc import Iterator

from harness import Bench, Row, job


def compare(bench: Bench, title: str, layout: str, amount: float, visits: int, terms: int) -> Row:
    """The program prints 'auto SECONDS BACKEND', then 'BACKEND SECONDS' for each forced one."""
    usage = bench.program("backends", layout, amount, visits, terms, bench.seed, repeat=False)
    (_, seconds, chosen), *forced = (line.split() for line in usage.output.splitlines())
    best, name = min((float(time), name) for name, time in forced)
    return Row(f"{title}: {chosen}", float(seconds), f"forced {name}", best, must=1.5, at_most=True)


@job
def matrix_filling_in(bench: Bench) -> Iterator[Row]:
    for layout in ("blocks", "band", "scattered"):
        for density in (0.02, 0.1, 0.25, 0.5):
            yield compare(bench, f"{layout} matrix, {1 - density:.0%} zeros", layout, density, 1, 1)
    yield compare(bench, "matrix, no zeros", "blocks", 1, 1, 1)
    yield compare(bench, "matrix, no zeros, with households", "blocks", 1, 1, 2)


@job
def families_growing(bench: Bench) -> Iterator[Row]:
    for size in (2, 10, 50, 125, 200, 500, 5000):
        yield compare(bench, f"families of {size:,}", "family", size, 1, 1)
        yield compare(bench, f"families of {size:,}, 3 visits, households", "family", size, 3, 2)
