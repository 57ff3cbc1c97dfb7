"""Score scans from each genotype format."""
import csv
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Row, Word, job

MODELS = {"gait": "y ~ age + sex + (1|gr(id,cov=A)) + (1|hhid)",
          "biobank": "y ~ age + sex + (1|gr(id,cov=A)) + (1|id)"}


def plink(bench: Bench, *words: Word) -> list[Word]:
    return [bench.peer("plink2"), "--threads", 1, "--memory", 4000, *words]


def scan(bench: Bench, shape: str, study: Path, genotypes: Word) -> float:
    return bench.fammm("scan", "--data", study / "pheno.tsv", "--pedigree", study / "pedigree.tsv",
                       "--model", MODELS[shape], "--test", "score", "--genotypes", genotypes,
                       "--out", "scan.tsv").cpu


def glm(bench: Bench, study: Path, *genotypes: Word) -> float:
    """plink2 on each person's first visit, with the same covariates."""
    with open(study / "pheno.tsv") as table:
        first = {row["id"]: row for row in list(csv.DictReader(table, delimiter="\t"))[::-1]}
    (bench.scratch / "first.tsv").write_text("#FID IID y age male\n" + "".join(
        f"{row['fam']} {row['id']} {row['y']} {row['age']} {int(row['sex'] == 'M')}\n"
        for row in first.values()))
    return bench.measure(plink(bench, *genotypes, "--pheno", "first.tsv", "--pheno-name", "y",
                               "--covar", "first.tsv", "--covar-name", "age", "male",
                               "--glm", "hide-covar", "--out", "glm")).cpu


def against_plink(bench: Bench, shape: str, study: Path, kind: str) -> Iterator[Row]:
    """From the scratch folder's g.pgen, and from that as BGEN."""
    bench.run(plink(bench, "--pfile", "g", "--export", "bgen-1.2", "bits=8", "ref-first",
                    "--out", "g"))
    for name, words in (("pgen", ["--pfile", "g"]),
                        ("bgen", ["--bgen", "g.bgen", "ref-first", "--sample", "g.sample"])):
        yield Row(f"{shape} score scan of {kind} in .{name}",
                  scan(bench, shape, study, f"g.{name}"),
                  "plink2 --glm", glm(bench, study, *words), must=2)


@job
def pgen_and_bgen(bench: Bench) -> Iterator[Row]:
    for shape, variants in (("gait", 100_000), ("biobank", 4000)):
        study = bench.study(shape, variants=variants)
        bench.run(plink(bench, "--bfile", study / "geno", "--make-pgen", "--out", "g"))
        yield from against_plink(bench, shape, study, f"{variants:,} hard calls")


@job
def imputed_dosages(bench: Bench) -> Iterator[Row]:
    """Random variants for the same people, with a fifth of the calls uncertain."""
    for shape, variants in (("gait", 40_000), ("biobank", 4000)):
        study = bench.study(shape, variants=1)
        people = (study / "geno.fam").read_text()
        bench.run(plink(bench, "--dummy", people.count("\n"), variants, "acgt", "dosage-freq=0.2",
                        "--seed", bench.seed, "--make-pgen", "--out", "g"))
        (bench.scratch / "g.psam").write_text(people)
        yield from against_plink(bench, shape, study, f"{variants:,} dosages")


@job
def vcf_and_bcf(bench: Bench) -> Iterator[Row]:
    for shape, variants in (("gait", 20_000), ("biobank", 1500)):
        study = bench.study(shape, variants=variants)
        bench.run(plink(bench, "--bfile", study / "geno", "--export", "vcf", "bgz", "id-paste=iid",
                        "--out", "g"))
        bench.run([bench.peer("bcftools"), "view", "-Ob1", "-o", "g.bcf", "g.vcf.gz"])
        bed = scan(bench, shape, study, study / "geno.bed")
        for name in ("g.vcf.gz", "g.bcf"):
            htslib = bench.program("genotypes", "htslib", name, repeat=False).printed()
            yield Row(f"{shape} score scan of {variants:,} hard calls in {name[1:]}",
                      scan(bench, shape, study, name), "1.3 x htslib's reading, plus the .bed scan",
                      1.3 * htslib + bed, must=1, at_most=True)
