"""Kinship and inbreeding from pedigrees, and the genomic relationship matrix."""
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row, job
from jobs.formats import plink
from jobs.large import ON_INSTEVAL, lme4_insteval

KINSHIP2 = """
d <- read.delim(args[1])
p <- with(d, pedigree(id, father, mother, ifelse(sex %in% 1:2, sex, 3), famid = fam))
invisible(kinship(p[1]))
cat("seconds", sum(system.time(kinship(p))[1:2]), "\\n")
"""


@job
def minnbreast_kinship(bench: Bench) -> Iterator[Row]:
    pedigree = bench.data("minnbreast.ped.tsv")
    yield Row("minnbreast kinship, in the library", bench.program("kinship", pedigree).printed(),
              "kinship2", bench.r("kinship2", KINSHIP2, pedigree).printed(), must=20, aim=50)


@job
def herd_inbreeding(bench: Bench) -> Iterator[Row]:
    pedigree = bench.study("herd", people=1_000_000) / "pedigree.tsv"
    ours = bench.fammm("kinship", "--pedigree", pedigree, "--inbreeding", "--out", "f.tsv")
    yield Row("inbreeding, 1,000,000 animals", ours.cpu, ON_INSTEVAL, lme4_insteval(bench),
              must=2, at_most=True)


def grm_row(bench: Bench, title: str, genotypes: Path) -> Row:
    """PLINK 1.9 takes about twice as long as plink2."""
    ours = bench.fammm("grm", "--genotypes", genotypes, "--out", "ours.grm.bin")
    kind = "--bfile" if genotypes.suffix == ".bed" else "--pfile"
    theirs = bench.measure(plink(bench, kind, genotypes.with_suffix(""), "--nonfounders",
                                 "--mac", 1, "--make-grm-bin", "--out", "theirs"))
    return Row(title, ours.cpu, "plink2", theirs.cpu, must=2)


@job
def dense_grm(bench: Bench) -> Iterator[Row]:
    study = bench.study("biobank", variants=5_000, people=5_000)
    yield grm_row(bench, "dense GRM, 5,000 people and variants", study / "geno.bed")
