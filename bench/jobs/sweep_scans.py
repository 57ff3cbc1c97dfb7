"""The sweep: scans in awkward shapes. A cliff shows as a large multiple of the plain scan."""
from collections.abc import Iterator
from dataclasses import replace

from harness import Bench, Row, Word, job
from jobs.formats import plink
from studies import ADDITIVE, Study, numbered, read_records, write_records

MODEL = f"y ~ age + {ADDITIVE}"
REPEATED = f"{MODEL} + (1|id)"
PLAIN = Study(75, 16, variants=40_000, covariates=20, traits=8, sites=12, shuffled=True)
VISITS = replace(PLAIN, visits=3, terms=f"{ADDITIVE} + (1|id)", covariates=0, traits=0, sites=300)
BY_SEX = "y ~ age + (0+sex|gr(id,cov=A))"
# The title, the study, and the model with its options.
VARIATIONS: list[tuple[str, Study, list[Word]]] = [
    ("a variance of zero", PLAIN, [f"noise ~ age + {ADDITIVE} + (1|hhid)"]),
    ("probands", PLAIN, [MODEL, "--proband", "proband"]),
    ("variances by sex", PLAIN, [BY_SEX, "--residual", "diag(0+sex)"]),
    ("a correlation held at 1", PLAIN, [BY_SEX, "--constrain", "cor(id.A,sexF,sexM)=1"]),
    ("two known hits as covariates", PLAIN, [MODEL, "--condition", "v7,v900"]),
    ("a random effect of 12 centres", PLAIN, [f"{MODEL} + (1|site)"]),
    ("a binary trait", PLAIN, [f"case ~ age + {ADDITIVE}", "--family", "binomial"]),
    ("3 visits, Wald test of an interaction", VISITS,
     [REPEATED, "--test", "wald", "--interact", "time"]),
    ("50 visits, ar1", Study(50, 8, visits=50, variants=40_000),
     [MODEL, "--residual", "ar1(0+visit|id)"]),
]


def scan(bench: Bench, study: Study, model: Word, *words: Word) -> float:
    return bench.fammm("scan", *study.inputs(bench), "--genotypes", study.bed(bench),
                       "--model", model, *words, "--out", "scan.tsv").cpu


def glm(bench: Bench, study: Study, traits: list[str], covariates: list[str],
        *words: Word) -> float:
    """plink2, which fits no random effect, on one row of each person."""
    write_records(bench.scratch / "plink.tsv", list({
        row["id"]: {"#FID": row["fam"], "IID": row["id"],
                    **{name: row[name] for name in traits + covariates}}
        for row in read_records(study.table(bench))}.values()))
    return bench.measure(plink(bench, "--bfile", study.prefix(bench), "--pheno", "plink.tsv",
                               "--pheno-name", *traits, "--covar", "plink.tsv", "--covar-name",
                               *covariates, "--glm", "hide-covar", *words, "--out", "glm")).cpu


def gemma(bench: Bench, study: Study, variants: int) -> float:
    """Its set-up and first few variants, with the latter scaled to them all."""
    prefix, rows = study.prefix(bench), read_records(study.table(bench))
    place = {row["id"]: i for i, row in enumerate(rows)}
    kinship = [["0"] * len(rows) for _ in rows]
    bench.fammm("kinship", "--pedigree", study.pedigree(bench), "--out", "a.tsv")
    for pair in read_records(bench.scratch / "a.tsv"):
        i, j = place[pair["id1"]], place[pair["id2"]]
        kinship[i][j] = kinship[j][i] = pair["value"]
    (bench.scratch / "k.txt").write_text("".join(" ".join(row) + "\n" for row in kinship))
    (bench.scratch / "y.txt").write_text("".join(f"{row['y']}\n" for row in rows))

    def first(count: int) -> float:
        (bench.scratch / "few.txt").write_text("\n".join(numbered("v", count)) + "\n")
        bench.run(plink(bench, "--bfile", prefix, "--extract", "few.txt", "--make-bed",
                        "--out", "few"))
        return bench.run([bench.peer("gemma"), "-bfile", "few", "-p", "y.txt", "-k", "k.txt",
                          "-lmm", 2, "-maf", 0, "-o", "gemma"]).cpu
    setup = first(1)
    return setup + (first(variants) - setup) * study.variants / variants


@job
def against_plink(bench: Bench) -> Iterator[Row]:
    twenty, traits = numbered("x", 20), numbered("y", 8)
    holes = Study(75, 16, variants=40_000, options=("--missing-rate", 0.1))
    yield Row("lrt scan, 20 covariates",
              scan(bench, PLAIN, f"y ~ {' + '.join(twenty)} + {ADDITIVE}"),
              "plink2 --glm", glm(bench, PLAIN, ["y"], twenty), must=2)
    yield Row("lrt scan, 10% missing calls", scan(bench, holes, MODEL),
              "plink2 --glm", glm(bench, holes, ["y"], ["age"]), must=2)
    for study in PLAIN, replace(PLAIN, variants=260_000):
        yield Row(f"score scan, 8 traits, {study.variants:,} variants",
                  scan(bench, study, MODEL, "--traits", ",".join(traits), "--test", "score"),
                  "plink2 --glm", glm(bench, study, traits, ["age"]), must=2)
    by_site = glm(bench, VISITS, ["y"], ["age", "site"], "--covar-variance-standardize",
                  "--vif", 10_000)
    for kind, term in (("fixed", "site"), ("random", "(1|site)")):
        yield Row(f"lrt scan, 3 visits, a {kind} factor of 300 levels",
                  scan(bench, VISITS, f"{REPEATED} + {term}"), "plink2 --glm, as fixed", by_site,
                  must=2)


@job
def many_traits(bench: Bench) -> Iterator[Row]:
    """GEMMA takes one trait at a time. plink2 shares one projection among them all, which no mixed
    model can, so it is shown beside these without a target."""
    study = replace(PLAIN, traits=100)
    each = gemma(bench, study, 2000)
    for test, count, covariates in (("score", 100, ["age"]), ("score", 8, numbered("x", 20)),
                                    ("lrt", 8, ["age"])):
        traits = numbered("y", count)
        ours = scan(bench, study, f"y ~ {' + '.join(covariates)} + {ADDITIVE}",
                    "--traits", ",".join(traits), "--test", test)
        title = f"{test} scan, {count} traits" + (", 20 covariates" if len(covariates) > 1 else "")
        yield Row(title, ours, "GEMMA -lmm 2, from one trait and 2,000 variants", count * each,
                  must=2)
        yield Row("the same", ours, "plink2 --glm", glm(bench, study, traits, covariates))


@job
def against_gemma(bench: Bench) -> Iterator[Row]:
    for title, study, sampled in (("30 people", Study(5, 6, variants=20_000), 5000),
                                  ("200 people", Study(20, 10, variants=20_000), 2000),
                                  ("one family of 2,000", Study(1, 2000, variants=10_000), 500)):
        yield Row(f"lrt scan, {title}", scan(bench, study, f"y ~ {ADDITIVE}"),
                  f"GEMMA, from {sampled:,} variants", gemma(bench, study, sampled), must=2)


@job
def scan_cliffs(bench: Bench) -> Iterator[Row]:
    plain = scan(bench, PLAIN, MODEL)
    for title, study, words in VARIATIONS:
        yield Row(f"scan, {title}", scan(bench, study, *words), "our plain scan", plain,
                  must=10, at_most=True)
