"""The sweep: fits and inference in awkward shapes, beside the peer that fits the same model."""
from collections.abc import Iterator

from harness import Bench, Row, Word, job
from studies import ADDITIVE, Study, numbered

PLAIN = "(1|fam) + (1|id)"
TWENTY = " + ".join(numbered("x", 20))
COHORT = Study(700, 6, visits=3, terms=PLAIN, covariates=20, sites=300, shuffled=True)
SMALL = Study(90, 6, visits=3, terms="(1|fam) + (1+time|id)")
DIARY = Study(30, 4, visits=50, terms="(1|fam)", options=(
    "--residual", "ar1(0+visit|id)", "--set", "cor(residual)=0.6", "--dropout", 0.1))
CLAN = Study(1, 2000)
LME = "lme(y ~ age, d, ~ 1 | fam, control = lmeControl(apVar = FALSE), correlation = {})"
GASTON = """
a <- read.delim("a.tsv"); pairs <- cbind(match(a$id1, d$id), match(a$id2, d$id))
A <- diag(nrow(d)); A[pairs] <- A[pairs[, 2:1]] <- a$value
"""


def in_r(bench: Bench, package: str, study: Study, call: str, before: str = "") -> float:
    """Only the call is timed, whereas our figure includes starting and reading."""
    code = (f"d <- read.delim(args[1])\n{before}\n"
            f"cat('seconds', sum(system.time({call})[1:2]), '\\n')")
    return bench.r(package, code, study.table(bench), repeat=False).printed()


def fit(bench: Bench, study: Study, model: str, *words: Word, command: str = "fit") -> float:
    return bench.fammm(command, *study.inputs(bench), "--model", model, *words).cpu


@job
def wide_designs(bench: Bench) -> Iterator[Row]:
    for title, study, model in (
            ("20 covariates, shuffled rows", COHORT, f"y ~ {TWENTY} + {PLAIN}"),
            ("a fixed factor of 300 levels", COHORT, f"y ~ site + {PLAIN}"),
            ("a crossed factor of 300 levels", COHORT, f"y ~ age + (1|site) + {PLAIN}"),
            ("a crossed factor of 2,000 levels", Study(3000, 4, terms="(1|fam)", sites=2000),
             "y ~ age + (1|site) + (1|fam)"),
            ("a fixed factor of 1,500 levels", Study(1000, 4, terms="(1|fam)", sites=1600),
             "y ~ site + (1|fam)")):
        yield Row(f"fit, {title}", fit(bench, study, model), "lme4",
                  in_r(bench, "lme4", study, f"lmer({model}, d)"), must=2)


@job
def fifty_visits(bench: Bench) -> Iterator[Row]:
    model = "y ~ age + (1|fam)"
    for residual, correlation in (("ar1(0+visit|id)", "corAR1(form = ~ visit | fam/id)"),
                                  ("car1(time|id)", "corCAR1(form = ~ time | fam/id)")):
        yield Row(f"fit, 50 visits, {residual}", fit(bench, DIARY, model, "--residual", residual),
                  "nlme", in_r(bench, "nlme", DIARY, LME.format(correlation)), must=2)
    for residual in ("toep(0+visit|id)", "arh1(0+visit|id)"):
        yield Row(f"fit, 50 visits, {residual}", fit(bench, DIARY, model, "--residual", residual))
    yield Row("fit, 12 traits with genetic and residual covariances (156 parameters)",
              fit(bench, Study(60, 5, visits=12), "y ~ age + (0+factor(visit)|gr(id,cov=A))",
                  "--residual", "us(0+visit|id)"))


@job
def one_large_family(bench: Bench) -> Iterator[Row]:
    bench.fammm("kinship", "--pedigree", CLAN.pedigree(bench), "--out", "a.tsv")
    call = "lmm.aireml(d$y, cbind(1, d$age), K = A, verbose = FALSE)"
    yield Row("fit, one family of 2,000", fit(bench, CLAN, f"y ~ age + {ADDITIVE}"),
              "gaston", in_r(bench, "gaston", CLAN, call, GASTON), must=2)
    yield Row("the same with D and X, BLUPs and Kenward-Roger tests",
              fit(bench, CLAN, f"y ~ age + {ADDITIVE} + (1|gr(id,cov=D)) + (1|gr(id,cov=X))",
                  "--blups", "blups.tsv", "--df", "kenward-roger"))


@job
def inference(bench: Bench) -> Iterator[Row]:
    model, slopes = f"y ~ age + {PLAIN}", "y ~ age + (1|fam) + (1+time|id)"
    yield Row("BLUPs with their errors", fit(bench, COHORT, model, "--blups", "blups.tsv"), "lme4",
              in_r(bench, "lme4", COHORT, f"ranef(lmer({model}, d), condVar = TRUE)"), must=2)
    yield Row("profile intervals", fit(bench, SMALL, model, "--ci"), "lme4",
              in_r(bench, "lme4", SMALL, f"confint(lmer({model}, d), 'theta_')"), must=2)
    refits = (f"{{a <- lmer({model}, d); b <- lmer({slopes}, d);"
              " for (y in simulate(a, 20)) {refit(a, y); refit(b, y)}}")
    yield Row("a bootstrap of 200 replicates",
              fit(bench, SMALL, slopes, "--null-model", model, "--simulations", 200,
                  command="test"),
              "lme4, from 20", 10 * in_r(bench, "lme4", SMALL, refits), must=2)
    yield Row("Kenward-Roger tests of 20 covariates",
              fit(bench, COHORT, f"y ~ {TWENTY} + {PLAIN}", "--df", "kenward-roger"))
    yield Row("the exact restricted LRT of one family of 2,000",
              fit(bench, CLAN, f"y ~ age + {ADDITIVE}", "--null-model", "y ~ age", command="test"))


@job
def binary_fit(bench: Bench) -> Iterator[Row]:
    model = f"case ~ age + {PLAIN}"
    yield Row("fit, a binary trait", fit(bench, SMALL, model, "--family", "binomial"), "lme4",
              in_r(bench, "lme4", SMALL, f"glmer({model}, d, binomial)"), must=2)


@job
def wide_table(bench: Bench) -> Iterator[Row]:
    study = Study(100, 10, covariates=3000)
    yield Row("fit from a table of 3,000 columns", fit(bench, study, f"y ~ x2999 + {ADDITIVE}"),
              "fread, only reading",
              in_r(bench, "data.table", study, "fread(args[1], nThread = 1)"), must=2)
