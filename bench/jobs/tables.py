"""Reading tables."""
from collections.abc import Iterator
from itertools import count, islice

from harness import Bench, Row, job

ROWS = 1_000_000
FREAD = ("time <- system.time(fread(args[1], nThread = 1))\n"
         "cat('seconds', time[['user.self']] + time[['sys.self']], '\\n')")


@job
def million_rows(bench: Bench) -> Iterator[Row]:
    """The biobank's visits, repeated under new IDs."""
    header, *visits = (bench.study("biobank", variants=0) / "pheno.tsv").read_text().splitlines()
    copies = (f"c{copy}{visit}\n" for copy in count() for visit in visits)
    table = bench.scratch / "million.tsv"
    table.write_text(header + "\n" + "".join(islice(copies, ROWS)))
    yield Row("a table of a million rows, all columns converted",
              bench.program("table", table).printed(), "data.table's fread",
              bench.r("data.table", FREAD, table).printed(), must=2, at_most=True)
