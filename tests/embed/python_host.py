"""Print the Python host's numbers for the study in this folder, and check how it fails."""
import collections
import contextlib
import csv
import gc
import io
import os
import signal
import sys
import threading
import unittest

import fammm

check = unittest.TestCase()


def read_table(path, numeric=()):
    with open(path, encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {name: [None if row[name] == "NA" else (float if name in numeric else str)(row[name])
                   for row in rows] for name in rows[0]}


def watch_handles():
    """Count the handles that are made and not freed, by their addresses."""
    alive, plain_get = collections.Counter(), fammm._get

    def get(result, name, *arguments):
        if name.endswith("_free") and arguments[0]:
            alive[arguments[0].value] -= 1
        answer = plain_get(result, name, *arguments)
        alive.update(out._obj.value for out in arguments if getattr(out, "_obj", None))
        if name == "scan_new":
            scanning.set()
        calls.append((name, answer))
        return answer

    fammm._get = get
    return alive


def interrupt_the_scan():
    scanning.wait()
    os.kill(os.getpid(), signal.SIGINT)


def check_failures(model):
    with check.assertRaisesRegex(fammm.Error, "height"):
        fammm.Fit("y ~ height", data, pedigree)
    with check.assertRaisesRegex(fammm.Error, "dosage -9"):
        model.scan([[-9] * len(samples)], samples)
    with check.assertRaisesRegex(ValueError, "one for each sample"):
        model.scan([[0, 1]], samples)
    scanning.clear()
    threading.Thread(target=interrupt_the_scan).start()
    with check.assertRaises(KeyboardInterrupt):
        model.scan(dosages * 1000, samples)
    check.assertIn(("scan_collect", 11), calls)  # cancelled, not run to its end


def main():
    model = fammm.Fit(sys.argv[1], data, pedigree)
    print(*(parameter.estimate for parameter in model.variance.values()))
    for row in zip(*model.scan(dosages, samples, threads=2)):
        print(*row)
    check_failures(model)
    with contextlib.redirect_stdout(io.StringIO()) as shown:  # the manual's example
        exec(sys.argv[2], dict(globals()))
    check.assertIn("Estimate", shown.getvalue())


data, pedigree = read_table("study.pheno.tsv", ("y", "age")), read_table("study.pedigree.tsv")
with open("dosages.txt", encoding="utf-8") as lines:
    samples = next(lines).split()
    dosages = [[float(cell) for cell in line.split()] for line in lines]
signal.signal(signal.SIGINT, signal.default_int_handler)
scanning, calls = threading.Event(), []
handles = watch_handles()
main()
gc.collect()
check.assertTrue(handles)
check.assertEqual(set(handles.values()), {0})
