"""Scans of family studies, a biobank and a dense GRM."""
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from harness import MIB, Bench, Row, Unavailable, Usage, Word, job
from jobs.formats import glm

FAMILIES = "y ~ age + sex + med + (1|fam) + (1|gr(id,cov=A))"
MODELS = {"gait": "y ~ age + sex + (1|gr(id,cov=A)) + (1|hhid)",
          "gaw": FAMILIES + " + (1|id)",
          "biobank": "y ~ age + sex + med + (1|gr(id,cov=A)) + (1|id)"}
GEMMA_VARIANTS = 5000
GEMMA_EXAMPLES = Path("/usr/share/doc/gemma/example")


def variants(study: Path) -> int:
    return (study / "geno.bim").read_bytes().count(b"\n")


def model(study: Path, formula: str) -> list[Word]:
    return ["--data", study / "pheno.tsv", "--pedigree", study / "pedigree.tsv", "--model", formula]


def scan(bench: Bench, study: Path, formula: str, *words: Word, threads: int = 1) -> Usage:
    return bench.fammm("scan", *model(study, formula), "--genotypes", study / "geno.bed",
                       "--out", "scan.tsv", *words, threads=threads)


def plain_scan(bench: Bench, shape: str) -> Usage:
    return bench.once(f"{shape} scan", lambda: scan(bench, bench.study(shape), MODELS[shape]))


def gemma_on_gait(bench: Bench) -> float:
    """Seconds for each variant that it tests, with kinship only; its start-up is taken off."""
    study = bench.study("gait", variants=GEMMA_VARIANTS)
    people = [line.split() for line in (study / "geno.fam").read_text().splitlines()]
    rows = {row[0]: row for row in map(str.split, (study / "pheno.tsv").read_text().splitlines())}
    age, sex, trait = (rows["id"].index(name) for name in ("age", "sex", "y"))
    own = [rows.get(person[1]) for person in people]
    place = {person[1]: i for i, person in enumerate(people)}
    matrix = [["0"] * len(people) for _ in people]
    pairs = bench.fammm("kinship", "--pedigree", study / "pedigree.tsv").output.splitlines()[1:]
    for first, second, value in map(str.split, pairs):
        matrix[place[first]][place[second]] = matrix[place[second]][place[first]] = value
    files = {"a.txt": ["\t".join(row) for row in matrix],
             "y.txt": [row[trait] if row else "NA" for row in own],
             "x.txt": [f"1 {row[age]} {int(row[sex] == 'M')}" if row else "1 0 0" for row in own],
             "few.txt": [f"v{v}" for v in range(1, 11)]}
    for name, lines in files.items():
        (bench.scratch / name).write_text("\n".join(lines) + "\n")
    command: list[Word] = [bench.peer("gemma"), "-bfile", study / "geno", "-p", "y.txt",
                           "-c", "x.txt", "-k", "a.txt", "-lmm", 2]
    whole, few = bench.measure(command), bench.measure([*command, "-snps", "few.txt"])
    return (whole.cpu - few.cpu) / (tested_by_gemma(whole) - tested_by_gemma(few))


def tested_by_gemma(run: Usage) -> int:
    found = re.search(r"analyzed SNPs\D*(\d+)", run.output)
    if not found:
        raise Unavailable("GEMMA did not say how many variants it tested")
    return int(found[1])


@job
def family_scans(bench: Bench) -> Iterator[Row]:
    gemma = bench.once("GEMMA on gait", lambda: gemma_on_gait(bench))
    for shape, must, aim in (("gait", 200, 350), ("gaw", 120, 250)):
        ours = plain_scan(bench, shape)
        yield Row(f"{shape} lrt scan, per variant", ours.cpu / variants(bench.study(shape)),
                  "GEMMA -lmm 2 on gait", gemma, must=must, aim=aim)
        yield Row(f"{shape} lrt scan, memory", ours.memory, must=64 * MIB, unit="B")


@job
def score_scan(bench: Bench) -> Iterator[Row]:
    study = bench.study("gait")
    count = variants(study)
    yield Row("gait score scan, per variant",
              scan(bench, study, MODELS["gait"], "--test", "score").cpu / count,
              "plink2 --glm", glm(bench, study, "--bfile", study / "geno") / count, must=2, aim=5)


@job
def two_threads(bench: Bench) -> Iterator[Row]:
    """A result that replaces an earlier one also waits for the disk, on any number of threads."""
    study = bench.study("gait")

    def wall(threads: int, replacing: bool) -> float:
        if not replacing:
            (bench.scratch / "scan.tsv").unlink(missing_ok=True)
        return bench.run([bench.build / "examples/fammm/fammm", "scan",
                          *model(study, MODELS["gait"]), "--genotypes", study / "geno.bed",
                          "--out", "scan.tsv", "--threads", threads]).wall

    for replacing, title, must in ((False, "", 1.7), (True, ", replacing a result", None)):
        one, two = (min(wall(threads, replacing) for _ in range(bench.repeats))
                    for threads in (1, 2))
        yield Row(f"gait lrt scan on two threads{title}, wall time", two, "one thread", one,
                  must=must)


@job
def richer_scans(bench: Bench) -> Iterator[Row]:
    study, plain = bench.study("gaw"), plain_scan(bench, "gaw").cpu
    cases: list[tuple[str, str, list[str], int]] = [
        ("slopes", FAMILIES + " + (1+time|id)", [], 3),
        ("an ar1 residual", MODELS["gaw"], ["--residual", "ar1(0+factor(visit)|id)"], 3),
        ("--interact time", MODELS["gaw"], ["--interact", "time"], 5)]
    for title, formula, words, must in cases:
        yield Row(f"gaw lrt scan with {title}", scan(bench, study, formula, *words).cpu,
                  "the plain gaw scan", plain, must=must, at_most=True)


@job
def biobank_scan(bench: Bench) -> Iterator[Row]:
    study, formula = bench.study("biobank"), MODELS["biobank"]
    count, whole = variants(study), plain_scan(bench, "biobank")
    plink = glm(bench, study, "--bfile", study / "geno") / count
    fit = bench.fammm("fit", *model(study, formula), "--ml")
    twice = scan(bench, study, formula, "--genotypes", study / "geno.bed")
    yield Row("biobank lrt scan, per variant after the fit", (whole.cpu - fit.cpu) / count,
              "plink2 --glm", plink, must=4, aim=20)
    yield Row("biobank lrt scan, each further variant", (twice.cpu - whole.cpu) / count,
              "plink2 --glm", plink)
    yield Row("biobank lrt scan, memory", whole.memory, must=300 * MIB, unit="B")


@job
def biobank_growth(bench: Bench) -> Iterator[Row]:
    """The largest is repeated like the others, or only it would pay for cold memory and files."""
    sizes = (10_000, 100_000, 1_000_000)
    studies = [bench.study("biobank", variants=5000, people=people) for people in sizes]
    runs = [min((scan(bench, study, MODELS["biobank"]) for _ in range(bench.repeats)),
                key=lambda run: run.cpu) for study in studies]
    for people, smaller, larger in zip(sizes[1:], runs, runs[1:]):
        title = f"biobank lrt scan of {people:,} people"
        yield Row(title, larger.cpu, "a tenth of the people", smaller.cpu, must=13, at_most=True)
        yield Row(f"{title}, memory", larger.memory, "a tenth of the people", smaller.memory,
                  must=11, at_most=True, unit="B")


@job
def mouse_scan(bench: Bench) -> Iterator[Row]:
    """Both read the GRM as text, and test the variants with a frequency of 1% or more."""
    for ending in ("bed", "bim", "fam"):
        packed = GEMMA_EXAMPLES / f"mouse_hs1940.{ending}.gz"
        if not packed.exists():
            raise Unavailable(f"no {packed}; run bench/install-peers")
        (bench.scratch / f"mouse.{ending}").write_bytes(gzip.decompress(packed.read_bytes()))
    mice = [line.split() for line in (bench.scratch / "mouse.fam").read_text().splitlines()]
    (bench.scratch / "mice.tsv").write_text(
        "id\ty\n" + "".join(f"{mouse[1]}\t{mouse[5]}\n" for mouse in mice))
    gemma = [bench.peer("gemma"), "-bfile", "mouse"]
    bench.run([*gemma, "-gk", "-o", "mouse"])
    rows = (bench.scratch / "output/mouse.cXX.txt").read_text().splitlines()
    (bench.scratch / "grm.tsv").write_text(
        "\t".join(["id", *(mouse[1] for mouse in mice)]) + "\n"
        + "".join(f"{mouse[1]}\t{row}\n" for mouse, row in zip(mice, rows)))
    ours = bench.fammm("scan", "--data", "mice.tsv", "--model", "y ~ (1|gr(id,cov=GRM))",
                       "--matrix", "GRM=grm.tsv", "--genotypes", "mouse.bed", "--min-maf", 0.01,
                       "--out", "scan.tsv")
    theirs = bench.measure([*gemma, "-k", "output/mouse.cXX.txt", "-lmm", 2])
    yield Row("mouse_hs1940 lrt scan, dense GRM", ours.cpu, "GEMMA -lmm 2", theirs.cpu,
              must=5, aim=7)
