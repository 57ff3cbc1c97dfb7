"""Figures of a large scan."""
from collections.abc import Iterator

from harness import MIB, Bench, Row, job

CHROMOSOMES, PER_CHROMOSOME = 20, 500_000


@job
def ten_million_variants(bench: Bench) -> Iterator[Row]:
    """A real scan's rows, as one chromosome that is repeated with its results rotated."""
    model = "y ~ (1|gr(id,cov=A))"
    bench.run([bench.build / "examples/fammm/fammm", "simulate", "--out", "s", "--families", 10,
               "--variants", PER_CHROMOSOME, "--chromosomes", 1, "--causal", 1,
               "--causal-variance", 1, "--seed", bench.seed])
    bench.fammm("scan", "--data", "s.pheno.tsv", "--pedigree", "s.pedigree.tsv", "--model", model,
                "--genotypes", "s.bed", "--test", "score", "--out", "one.tsv")
    header, *rows = (bench.scratch / "one.tsv").read_text().splitlines(keepends=True)
    results = [row.split("\t", 2)[2] for row in rows]
    table = bench.scratch / "ten-million.tsv"
    with table.open("w") as out:
        out.write(header)
        for c in range(1, CHROMOSOMES + 1):
            out.writelines(f"{c}\t{300 * (i + 1)}\t{results[(i + 20_011 * c) % len(results)]}"
                           for i in range(PER_CHROMOSOME))
    for figure in ("manhattan", "qq"):
        ours = bench.fammm("plot", figure, "--scan", table, "--out", "figure.pdf")
        title = f"{figure} plot of 10,000,000 variants"
        yield Row(title, ours.cpu, must=10, aim=3)
        yield Row(f"{title}: memory", ours.memory, must=128 * MIB, unit="B")
        yield Row(f"{title}: the PDF", (bench.scratch / "figure.pdf").stat().st_size, must=MIB,
                  unit="B")
    table.unlink()
