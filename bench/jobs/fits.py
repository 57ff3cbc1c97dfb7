"""Fits and profile intervals of family studies. Both sides are timed without reading files."""
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row, Usage, job

GAIT = "y ~ age + sex + (1|gr(id,cov=A)) + (1|hhid)"
MEAN = "y ~ age + sex + med"
LME = f"lme({MEAN}, d, ~ 1 | fam, control = lmeControl(apVar = FALSE), "
GLS = f"gls({MEAN}, d, control = glsControl(apVar = FALSE), "
VARIANCES = "weights = varIdent(form = ~ 1 | visit)"
# The title, our random terms and residual, and the peer with its call.
STRUCTURES = [
    ("random slopes", "+ (1|fam) + (1+time|id)", "1",
     "lme4", f"lmer({MEAN} + (1|fam) + (1+time|id), d)"),
    ("ar1 residual", "+ (1|fam)", "ar1(0+visit|id)",
     "nlme", LME + "correlation = corAR1(form = ~ visit | fam/id))"),
    ("car1 residual", "+ (1|fam)", "car1(time|id)",
     "nlme", LME + "correlation = corCAR1(form = ~ time | fam/id))"),
    ("us residual", "", "us(0+visit|id)",
     "nlme", GLS + f"correlation = corSymm(form = ~ visit | id), {VARIANCES})"),
]
TIMED = """
seconds <- min(replicate(2, sum(system.time(fit <<- {call})[1:2])))
cat("seconds", seconds, "\\n")
"""
# lme4's default optimiser can stop early at a correlation of 1, so another has a try, untimed.
LOGLIK = """
best <- logLik(fit)
if (inherits(fit, "merMod"))
    best <- max(best, logLik(update(fit, control = lmerControl(optimizer = "bobyqa"))))
cat("loglik", format(c(best), digits = 12), "\\n")
"""
GASTON = """
d <- read.delim(args[1]); a <- read.delim(args[2])
pairs <- cbind(match(a$id1, d$id), match(a$id2, d$id))
known <- complete.cases(pairs)
A <- diag(nrow(d))
A[pairs[known, ]] <- A[pairs[known, 2:1]] <- a$value[known]
H <- outer(d$hhid, d$hhid, "==") + 0
X <- model.matrix(~ age + sex, d)
""" + TIMED.format(call="lmm.aireml(d$y, X, K = list(A, H), verbose = FALSE)")


def fit(bench: Bench, study: Path, *words: str) -> Usage:
    return bench.program("fit", study / "pheno.tsv", study / "pedigree.tsv", *words)


@job
def gait_fit(bench: Bench) -> Iterator[Row]:
    study = bench.study("gait", variants=0)
    ours = fit(bench, study, GAIT, "1", "intervals")
    yield Row("gait profile intervals, all six", ours.printed("intervals"), "our fit",
              ours.printed(), must=30, at_most=True)
    bench.fammm("kinship", "--pedigree", study / "pedigree.tsv", "--out", "a.tsv")
    theirs = bench.r("gaston", GASTON, study / "pheno.tsv", "a.tsv")
    yield Row("gait fit, in the library", ours.printed(), "gaston lmm.aireml", theirs.printed(),
              must=50, aim=100)


@job
def structure_fits(bench: Bench) -> Iterator[Row]:
    study = bench.study("gaw", variants=0)
    for title, terms, residual, package, call in STRUCTURES:
        ours = fit(bench, study, f"{MEAN} {terms}", residual)
        theirs = bench.r(package, "d <- read.delim(args[1])" + TIMED.format(call=call) + LOGLIK,
                         study / "pheno.tsv")
        if not -1e-4 < ours.printed("loglik") - theirs.printed("loglik") < 0.1:
            raise ValueError(f"{title}: the log-likelihood differs from {package}'s")
        yield Row(f"gaw fit, {title}", ours.printed(), package, theirs.printed(), must=20)
