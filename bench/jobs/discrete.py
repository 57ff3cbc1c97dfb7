"""Binomial traits: fits, the scan with a saddlepoint, and set tests."""
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row, Word, job

GROUPS = "case ~ age + sex + (1|fam) + (1|id)"
GAIT = "~ age + sex + (1|gr(id,cov=A)) + (1|hhid)"
GAW = "~ age + sex + med + (1|fam) + (1|gr(id,cov=A)) + (1|id)"
BIOBANK = "~ age + sex + med + (1|gr(id,cov=A)) + (1|id)"
BINOMIAL = ("--family", "binomial")
SET_SIZE = 50


def model(study: Path, formula: str) -> list[Word]:
    return ["--data", study / "pheno.tsv", "--pedigree", study / "pedigree.tsv",
            "--model", formula]


def markers(study: Path) -> list[str]:
    return [line.split()[1] for line in (study / "geno.bim").read_text().splitlines()]


def per_variant(bench: Bench, study: Path, *fit: Word) -> float:
    """A scan from a saved fit, less the same scan of a region without variants."""
    bench.run([bench.build / "examples/fammm/fammm", "fit", *fit, "--save", "null.fit"])
    scan: list[Word] = ["scan", "--null", "null.fit", "--genotypes", study / "geno.bed",
                        "--out", "scan.tsv"]
    start = bench.fammm(*scan, "--region", "none").cpu
    return (bench.fammm(*scan).cpu - start) / len(markers(study))


@job
def binary_fits(bench: Bench) -> Iterator[Row]:
    study = bench.study("gaw", variants=0)

    def fit(formula: str, approximation: str) -> float:
        return bench.fammm("fit", *model(study, formula), *BINOMIAL,
                           "--approximation", approximation).cpu

    glmer = bench.r("lme4", f"d <- read.delim(args[1])\n"
                    f"cat('seconds', sum(system.time(glmer({GROUPS}, d, binomial))[1:2]), '\\n')",
                    study / "pheno.tsv").printed()
    yield Row("gaw Laplace fit, family and person", fit(GROUPS, "laplace"), "glmer, its call alone",
              glmer, must=10)
    for title, formula in (("family and person", GROUPS), ("with kinship", f"case {GAW}")):
        yield Row(f"gaw EP fit, {title}", fit(formula, "ep"), "our Laplace",
                  fit(formula, "laplace"), must=3, at_most=True)


@job
def binary_scans(bench: Bench) -> Iterator[Row]:
    for shape, terms in (("gaw", GAW), ("biobank", BIOBANK)):
        study = bench.study(shape)
        binary = per_variant(bench, study, *model(study, f"case {terms}"), *BINOMIAL)
        gaussian = per_variant(bench, study, *model(study, f"y {terms}"), "--ml")
        yield Row(f"{shape} binary score scan with saddlepoint, per variant", binary,
                  "our Gaussian lrt scan", gaussian, must=2, at_most=True)


@job
def set_tests(bench: Bench) -> Iterator[Row]:
    study = bench.study("gait")
    lines = [f"set{i // SET_SIZE}\t{name}\n" for i, name in enumerate(markers(study))]
    (bench.scratch / "sets.tsv").write_text("set\tmarker\n" + "".join(lines))
    common: list[Word] = [*model(study, f"y {GAIT}"), "--genotypes", study / "geno.bed",
                          "--out", "results.tsv"]
    yield Row(f"gait, every variant in sets of {SET_SIZE}",
              bench.fammm("sets", *common, "--sets", "sets.tsv").cpu, "our scan",
              bench.fammm("scan", *common).cpu, must=10, at_most=True)
