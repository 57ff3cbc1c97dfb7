"""The sweep: relationship matrices, and the calls that a host makes on its own arrays."""
import random
from collections.abc import Iterator

from harness import Bench, Row, job
from jobs.formats import plink
from jobs.relatedness import KINSHIP2, grm_row
from studies import Study, shuffle_rows

ON_X = """
d <- read.delim(args[1])
cat("seconds", sum(system.time(
    with(d, kinship(pedigree(id, father, mother, sex, famid = fam), chrtype = "X")))[1:2]), "\\n")
"""


@job
def shuffled_pedigree(bench: Bench) -> Iterator[Row]:
    pedigree = shuffle_rows(bench.data("minnbreast.ped.tsv"), bench.scratch / "shuffled.tsv",
                            random.Random(bench.seed))
    yield Row("minnbreast kinship, shuffled rows, in the library",
              bench.program("kinship", pedigree).printed(),
              "kinship2", bench.r("kinship2", KINSHIP2, pedigree).printed(), must=20)


@job
def other_kinships(bench: Bench) -> Iterator[Row]:
    pedigree = Study(300, 60, shuffled=True).pedigree(bench)
    x, d = (bench.fammm("kinship", "--pedigree", pedigree, "--kind", kind, "--out", "k.tsv").cpu
            for kind in "XD")
    yield Row("X-linked kinship of 18,000 people, written", x, "kinship2, not written",
              bench.r("kinship2", ON_X, pedigree).printed(), must=2)
    yield Row("dominance of 18,000 people, written", d)


@job
def grm_with_holes(bench: Bench) -> Iterator[Row]:
    study = Study(500, 4, variants=10_000, options=("--missing-rate", 0.1))
    yield grm_row(bench, "GRM, 10% missing calls", study.bed(bench))


@job
def grm_of_common_variants(bench: Bench) -> Iterator[Row]:
    study = Study(1250, 4, variants=5_000)
    yield grm_row(bench, "GRM, 5,000 people and common variants", study.bed(bench))
    yield grm_row(bench, "GRM, 300 people and 200,000 common variants",
                  Study(75, 4, variants=200_000).bed(bench))


@job
def grm_of_dosages(bench: Bench) -> Iterator[Row]:
    """Both programs spend their time in one matrix product, ours in single precision. About half
    of the drawn variants have missing values."""
    for people, drawn, share, whole in ((4000, 9000, 0.9, True), (1000, 80_000, 0.9, True),
                                        (2000, 20_000, 0.2, False)):
        bench.run(plink(bench, "--dummy", people, drawn, f"dosage-freq={share}",
                        "--seed", bench.seed, "--make-pgen", "--out", "drawn"))
        bench.run(plink(bench, "--pfile", "drawn", "--geno", 0 if whole else 1, "dosage",
                        "--make-pgen", "--out", "g"))
        title = f"GRM, dosages of {people:,} people" + ("" if whole else ", some missing")
        yield grm_row(bench, title, bench.scratch / "g.pgen")


@job
def host_arrays(bench: Bench) -> Iterator[Row]:
    small, large = (bench.program("host", families, bench.seed, repeat=False)
                    for families in (100, 400))
    for call in (line.split()[0] for line in small.output.splitlines()):
        yield Row(f"{call}, in the library, 4 × the families", large.printed(call), "1 ×",
                  small.printed(call), must=6, at_most=True)
