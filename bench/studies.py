"""Studies of any shape for the sweep, drawn by `fammm simulate`."""
import csv
import random
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Bench, Word

ADDITIVE = "(1|gr(id,cov=A))"
Record = dict[str, str]


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{i + 1}" for i in range(count)]


@dataclass(frozen=True)
class Study:
    """Beside the simulator's columns, its table has `noise`, a trait unrelated to anything;
    `case`, from y; `proband`, each family's first member; and those asked for here."""

    families: int
    size: int
    visits: int = 1
    variants: int = 0
    terms: str = ADDITIVE
    options: tuple[Word, ...] = ()  # for the simulator
    covariates: int = 0  # x1, x2, ...
    traits: int = 0  # y1, y2, ...
    sites: int = 0  # the levels of `site`, which cuts across families
    shuffled: bool = False

    def grown(self, factor: int) -> "Study":
        return replace(self, families=factor * self.families)

    def prefix(self, bench: Bench) -> Path:
        """Of the files .tsv, .pedigree.tsv, .bed, .bim and .fam."""
        return bench.once(repr(self), lambda: self._write(bench))

    def table(self, bench: Bench) -> Path:
        return self.prefix(bench).with_suffix(".tsv")

    def pedigree(self, bench: Bench) -> Path:
        return self.prefix(bench).with_suffix(".pedigree.tsv")

    def bed(self, bench: Bench) -> Path:
        return self.prefix(bench).with_suffix(".bed")

    def inputs(self, bench: Bench) -> list[Word]:
        return ["--data", self.table(bench), "--pedigree", self.pedigree(bench)]

    def _write(self, bench: Bench) -> Path:
        rng = random.Random(f"{bench.seed} {self!r}")
        prefix = bench.scratch / f"study{rng.getrandbits(64):x}"
        bench.run([bench.build / "examples/fammm/fammm", "simulate", "--out", prefix,
                   "--seed", rng.getrandbits(30), "--families", self.families,
                   "--family-size", self.size, "--visits", self.visits,
                   "--variants", self.variants, "--model", f"y ~ age + {self.terms}",
                   "--set", "age=0.02", *self.options])
        records = read_records(prefix.with_suffix(".pheno.tsv"))
        self._add_columns(records, rng)
        if self.shuffled:
            rng.shuffle(records)
            shuffle_rows(prefix.with_suffix(".pedigree.tsv"), prefix.with_suffix(".pedigree.tsv"),
                         rng)
        write_records(prefix.with_suffix(".tsv"), records)
        return prefix

    def _add_columns(self, records: list[Record], rng: random.Random) -> None:
        probands: dict[str, str] = {}
        sites: dict[str, int] = {}
        for record in records:
            person, y = record["id"], float(record["y"])
            record["proband"] = str(int(probands.setdefault(record["fam"], person) == person))
            record["case"] = str(int(y > 2))
            for name in ["noise", *numbered("x", self.covariates)]:
                record[name] = f"{rng.gauss(0, 1):.4f}"
            for name in numbered("y", self.traits):
                record[name] = f"{rng.gauss(y, 1):.4f}"
            if self.sites:
                record["site"] = f"s{sites.setdefault(person, rng.randrange(self.sites))}"


def read_records(path: Path) -> list[Record]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write_records(path: Path, records: list[Record]) -> None:
    lines = ["\t".join(records[0]), *("\t".join(record.values()) for record in records)]
    path.write_text("\n".join(lines) + "\n")


def shuffle_rows(source: Path, target: Path, rng: random.Random) -> Path:
    header, *rows = source.read_text().splitlines()
    rng.shuffle(rows)
    target.write_text("\n".join([header, *rows]) + "\n")
    return target
