"""What a benchmark job is written with: studies, peers, measurements and rows."""
import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, Union, cast

ROOT = Path(__file__).resolve().parent.parent
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
REPEAT_SECONDS = 2.0  # a command that has taken this long is not run again
MIB = 2**20

Word = Union[str, int, float, Path]
T = TypeVar("T")


class Unavailable(Exception):
    """A peer or an input is missing, so the job is skipped."""


@dataclass(frozen=True)
class Usage:
    """One run of a whole process."""

    cpu: float  # seconds, user and system
    wall: float
    memory: float  # peak resident bytes
    output: str  # standard output

    def printed(self, name: str = "seconds") -> float:
        """The number on the output's line 'NAME NUMBER': a timing made within the process."""
        lines = (line.split() for line in self.output.splitlines())
        return next(float(words[1]) for words in lines if words[:1] == [name])


@dataclass(frozen=True)
class Row:
    """A line of the table. `must` and `aim` bound the ratio, or our figure if there is no peer.

    The ratio is theirs / ours and should be high; with `at_most` it is ours / theirs and should
    be low. Figures are in seconds, or in bytes with unit="B".
    """

    title: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    must: float | None = None
    aim: float | None = None
    at_most: bool = False
    unit: str = "s"

    @property
    def score(self) -> float:
        if self.theirs is None:
            return self.ours
        return self.ours / self.theirs if self.at_most else self.theirs / self.ours

    @property
    def lower_is_better(self) -> bool:
        return self.at_most or self.theirs is None

    def reaches(self, target: float | None) -> bool:
        if target is None:
            return True
        return self.score <= target if self.lower_is_better else self.score >= target


class Bench:
    """The setting of one run. Commands start in `scratch`, which is removed at the end."""

    def __init__(self, build: Path, cache: Path, generator: Path, data: Path, seed: int,
                 repeats: int) -> None:
        self.build, self.cache, self.generator, self.data_folder = build, cache, generator, data
        self.seed, self.repeats = seed, repeats
        self.scratch = Path(tempfile.mkdtemp(prefix="fammm-bench-"))
        self._remembered: dict[str, object] = {}

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.scratch)

    def once(self, key: str, compute: Callable[[], T]) -> T:
        """Measure a slow peer, or prepare an input, once for all the jobs that ask."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(T, self._remembered[key])

    def study(self, shape: str, variants: int | None = None, people: int | None = None) -> Path:
        """The folder of a generated study: pedigree.tsv, pheno.tsv and geno.{bed,bim,fam}."""
        folder = self.cache / f"{shape}-seed{self.seed}-people{people}-variants{variants}"
        if not folder.exists():
            if not self.generator.exists():
                raise Unavailable(f"no study generator at {self.generator}")
            partial = folder.with_suffix(f".{os.getpid()}")
            sizes = [f"--{name}={size}" for name, size in
                     (("variants", variants), ("people", people)) if size is not None]
            self.run([self.generator, shape, partial, f"--seed={self.seed}", *sizes])
            partial.rename(folder)
        return folder

    def data(self, name: str) -> Path:
        """A public data set, such as milk.tsv."""
        if not (self.data_folder / name).exists():
            raise Unavailable(f"no {name} in {self.data_folder}")
        return self.data_folder / name

    def peer(self, name: str) -> str:
        """A program: the setting FAMMM_BENCH_<NAME>, or else the one on PATH."""
        found = os.environ.get(f"FAMMM_BENCH_{name.upper()}") or shutil.which(name)
        if not found:
            raise Unavailable(f"{name} is not installed; run bench/install-peers")
        return found

    def rscript(self, package: str) -> str:
        """An Rscript that has the package: the usual one, or that of bench/install-peers."""
        def find() -> str:
            peers = Path(os.environ.get("FAMMM_BENCH_PEERS", ROOT / "build-peers"))
            test = f"quit(status = !nzchar(system.file(package = '{package}')))"
            for program in (self.peer("Rscript"), str(peers / "bin/Rscript")):
                if shutil.which(program) and subprocess.call([program, "-e", test]) == 0:
                    return program
            raise Unavailable(f"R lacks {package}; run bench/install-peers")
        return self.once(f"R with {package}", find)

    def run(self, command: Sequence[Word]) -> Usage:
        """Run a command once, with BLAS and OpenMP held to one thread."""
        # GNU time stands between, because a child inherits this interpreter's peak memory.
        peak = self.scratch / "peak-memory"
        words = [self.peer("time"), "-f", "%M", "-o", str(peak), *map(str, command)]
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        done = subprocess.run(words, cwd=self.scratch, env={**os.environ, **ONE_THREAD},
                              capture_output=True, text=True, check=True)
        wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Usage(cpu, wall, 1024 * int(peak.read_text()), done.stdout)

    def measure(self, command: Sequence[Word]) -> Usage:
        """The fastest of several runs, or the only run of a slow command."""
        runs = [self.run(command)]
        while len(runs) < self.repeats and sum(run.cpu for run in runs) < REPEAT_SECONDS:
            runs.append(self.run(command))
        return replace(min(runs, key=lambda run: run.cpu), wall=min(run.wall for run in runs))

    def fammm(self, *words: Word, threads: int = 1) -> Usage:
        """Measure the program. Give a scan --out, so that its output is written to a file."""
        return self.measure([self.build / "examples/fammm/fammm", *words, "--threads", threads])

    def program(self, name: str, *words: Word, repeat: bool = True) -> Usage:
        """Build and measure bench/NAME.c; only once, if it repeats its own timings."""
        self.once(f"build {name}", lambda: self.run(["ninja", "-C", self.build, f"bench/{name}"]))
        return (self.measure if repeat else self.run)([self.build / "bench" / name, *words])

    def r(self, package: str, code: str, *words: Word, repeat: bool = True) -> Usage:
        """Measure R code, with the package loaded and `words` in the vector `args`."""
        script = self.scratch / "job.R"
        script.write_text(f"suppressMessages(library({package}))\n"
                          f"args <- commandArgs(TRUE)\n{code}\n")
        return (self.measure if repeat else self.run)([self.rscript(package), script, *words])


Rows = Callable[[Bench], Iterator[Row]]


@dataclass(frozen=True)
class Job:
    area: str
    name: str
    rows: Rows


JOBS: list[Job] = []


def job(rows: Rows) -> Rows:
    """Register a function that yields rows. Its file is bench/jobs/AREA[_PART].py."""
    JOBS.append(Job(rows.__module__.split(".")[-1].split("_")[0], rows.__name__, rows))
    return rows
