"""Fits of large studies: a biobank, crossed effects and huge connected pedigrees."""
from collections.abc import Iterator

from harness import MIB, Bench, Row, job

BIOBANK = "y ~ age + sex + med + (1|fam) + (1+time|id)"
INSTEVAL = "y ~ service + (1|s) + (1|d) + (1|dept)"
HERD = "y ~ age + sex + (1|gr(id,cov=A)) + (1|hhid)"
MILK = "milk ~ factor(lact) + log(dim) + (1|herd) + (1|gr(id,cov=A)) + (1|id)"
ON_INSTEVAL = "lme4 on InstEval"


def lme4_insteval(bench: Bench) -> float:
    """The yardstick for jobs that no peer finishes."""
    return bench.once(ON_INSTEVAL, lambda: bench.r("lme4", f"lmer({INSTEVAL}, InstEval)").cpu)


@job
def biobank_fit(bench: Bench) -> Iterator[Row]:
    table = bench.study("biobank", variants=0) / "pheno.tsv"
    ours = bench.fammm("fit", "--data", table, "--model", BIOBANK)
    theirs = bench.r("lme4", f"lmer({BIOBANK}, read.delim(args[1]))", table)
    yield Row("biobank fit, family and slopes", ours.cpu, "lme4", theirs.cpu, must=20, aim=40)


@job
def insteval_fit(bench: Bench) -> Iterator[Row]:
    bench.run([bench.rscript("lme4"), "-e",
               "write.csv(lme4::InstEval, 'insteval.csv', row.names = FALSE, quote = FALSE)"])
    ours = bench.fammm("fit", "--data", "insteval.csv", "--model", INSTEVAL)
    yield Row("InstEval fit, crossed effects", ours.cpu, "lme4", lme4_insteval(bench),
              must=4, aim=8)


@job
def herd_fit(bench: Bench) -> Iterator[Row]:
    study = bench.study("herd")
    ours = bench.fammm("fit", "--data", study / "pheno.tsv", "--pedigree", study / "pedigree.tsv",
                       "--model", HERD)
    yield Row("herd fit, 100,000 animals", ours.cpu, ON_INSTEVAL, lme4_insteval(bench),
              must=2, aim=1, at_most=True)
    yield Row("herd fit, memory", ours.memory, must=600 * MIB, unit="B")


@job
def milk_fit(bench: Bench) -> Iterator[Row]:
    ours = bench.fammm("fit", "--data", bench.data("milk.tsv"),
                       "--pedigree", bench.data("cows.ped.tsv"), "--model", MILK)
    yield Row("milk fit, pedigree of 6,547", ours.cpu, ON_INSTEVAL, lme4_insteval(bench),
              must=0.1, at_most=True)
