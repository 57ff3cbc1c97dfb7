"""The sweep: scans of a few people, where no expansion about the null fit will do."""
from collections.abc import Iterator

from harness import Bench, Row, Word, job
from jobs.sweep_scans import gemma, scan
from studies import ADDITIVE, Study

VARIANTS, SAMPLED = 20_000, 5000
PEER = f"GEMMA, from {SAMPLED:,} variants"


@job
def one_ratio(bench: Bench) -> Iterator[Row]:
    shapes: list[tuple[str, int, int, tuple[Word, ...]]] = [
        ("12 people", 2, 6, ()),
        ("30 trios", 30, 3, ()),
        ("60 people, heritability near 1", 6, 10, ("--set", "var(residual)=0.02")),
        ("100 people, with twins", 10, 10, ("--twin-rate", 0.1))]
    for title, families, size, options in shapes:
        study = Study(families, size, variants=VARIANTS, options=options)
        yield Row(f"lrt scan, {title}", scan(bench, study, f"y ~ {ADDITIVE}"),
                  PEER, gemma(bench, study, SAMPLED), must=2)
    for families in (10, 60):
        study = Study(families, 5, variants=VARIANTS)
        bench.fammm("grm", "--genotypes", study.bed(bench), "--out", "k.grm.bin")
        yield Row(f"lrt scan, a dense GRM of {5 * families}",
                  scan(bench, study, "y ~ (1|gr(id,cov=K))", "--matrix", "K=k.grm.bin"),
                  PEER, gemma(bench, study, SAMPLED), must=2)


@job
def three_variances(bench: Bench) -> Iterator[Row]:
    """GEMMA fits only two, so the peer is our own refit from every start."""
    shards = 20
    for title, visits, term in (("household", 1, "(1|hhid)"), ("person, 3 visits", 3, "(1|id)")):
        terms = f"{ADDITIVE} + {term}"
        study = Study(5, 6, visits=visits, variants=VARIANTS, terms=terms)
        full = scan(bench, study, f"y ~ {terms}", "--tolerance", 0, "--shard", f"1/{shards}")
        yield Row(f"lrt scan, 30 people, kinship and {title}", scan(bench, study, f"y ~ {terms}"),
                  f"--tolerance 0, from {VARIANTS // shards:,} variants", shards * full, must=2)
