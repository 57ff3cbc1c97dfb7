"""The sweep: four times the input should cost about four times the time and memory."""
from collections.abc import Callable, Iterator
from dataclasses import replace

from harness import Bench, Row, Usage, Word, job
from studies import ADDITIVE, Study

MOST_TIME, MOST_MEMORY = 6.0, 4.4  # the caches hold less of the larger job
REPEATED = f"{ADDITIVE} + (1|id)"
MODEL = f"y ~ age + {REPEATED}"
FAMILIES = Study(1500, 6, visits=3, variants=2000, terms=REPEATED, sites=20, shuffled=True)
CLAN = Study(1, 4000, variants=1000)
DIARY = Study(200, 4, visits=50, terms=REPEATED)


def growth(title: str, small: Study, large: Study, run: Callable[[Study], Usage]) -> Iterator[Row]:
    before, after = run(small), run(large)
    yield Row(f"{title}, 4 ×", after.cpu, "1 ×", before.cpu, must=MOST_TIME, at_most=True)
    yield Row("its memory", after.memory, "1 ×", before.memory, must=MOST_MEMORY, at_most=True,
              unit="B")


def modelling(bench: Bench, command: str, model: str, *words: Word) -> Callable[[Study], Usage]:
    def run(study: Study) -> Usage:
        genotypes: list[Word] = ["--genotypes", study.bed(bench)] if command == "scan" else []
        return bench.fammm(command, *study.inputs(bench), *genotypes, "--model", model, *words,
                           "--out", "result.tsv")
    return run


@job
def more_families(bench: Bench) -> Iterator[Row]:
    for title, run in (
            ("fit with BLUPs and Kenward-Roger tests",
             modelling(bench, "fit", MODEL, "--blups", "blups.tsv", "--df", "kenward-roger")),
            ("profile intervals", modelling(bench, "fit", MODEL, "--ci")),
            ("binary fit",
             modelling(bench, "fit", f"case ~ age + {ADDITIVE}", "--family", "binomial")),
            ("test of a variance",
             modelling(bench, "test", MODEL, "--null-model", "y ~ age + (1|id)")),
            ("scan", modelling(bench, "scan", MODEL)),
            ("scan with a random effect of 20 centres",
             modelling(bench, "scan", f"{MODEL} + (1|site)"))):
        yield from growth(f"{title}: families", FAMILIES, FAMILIES.grown(4), run)


@job
def larger_family(bench: Bench) -> Iterator[Row]:
    model, large = f"y ~ age + {ADDITIVE}", replace(CLAN, size=4 * CLAN.size)
    yield from growth("fit with BLUPs: one family's size", CLAN, large,
                      modelling(bench, "fit", model, "--blups", "blups.tsv"))
    yield from growth("scan: one family's size", CLAN, large, modelling(bench, "scan", model))


@job
def more_visits(bench: Bench) -> Iterator[Row]:
    yield from growth("fit of slopes: visits", DIARY, replace(DIARY, visits=4 * DIARY.visits),
                      modelling(bench, "fit", f"y ~ age + {ADDITIVE} + (1+time|id)"))


@job
def larger_simulation(bench: Bench) -> Iterator[Row]:
    def simulate(study: Study) -> Usage:
        return bench.fammm("simulate", "--families", study.families, "--family-size", study.size,
                           "--visits", study.visits, "--variants", study.variants, "--out", "drawn")
    yield from growth("simulate: families", FAMILIES, FAMILIES.grown(4), simulate)
    for kind in "ADX":
        yield from growth(f"kinship {kind}: families", FAMILIES.grown(4), FAMILIES.grown(16),
                          lambda study: bench.fammm(
                              "kinship", "--pedigree", study.pedigree(bench), "--kind", kind,
                              "--out", "matrix.tsv"))
