"""Print the Python host's numbers for the study in this folder, and check how it fails."""
import collections
import contextlib
import csv
import gc
import io
import signal
import sys
import threading
import time
import traceback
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
        calls.append((name, answer))
        return answer

    fammm._get = get
    return alive


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)


def is_awaiting_result():
    frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
    return any(frame.f_code.co_name == "result" for frame, _ in frames)


@contextlib.contextmanager
def interrupting_the_scan():
    """The scan starts only once the host has heard the signal, so it cannot finish first."""
    plain_get, watchers = fammm._get, []

    def get(result, name, *arguments):
        if name.endswith("_set_progress"):
            watchers.append(arguments[1])
        if name == "scan_collect":
            wait_until(is_awaiting_result)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            wait_until(lambda: watchers[-1](0, 0, None))
        return plain_get(result, name, *arguments)

    fammm._get = get
    try:
        yield
    finally:
        fammm._get = plain_get


def check_failures(model):
    with check.assertRaisesRegex(fammm.Error, "height"):
        fammm.Fit("y ~ height", data, pedigree)
    with check.assertRaisesRegex(fammm.Error, "dosage -9"):
        model.scan([[-9] * len(samples)], samples)
    with check.assertRaisesRegex(ValueError, "one for each sample"):
        model.scan([[0, 1]], samples)
    with interrupting_the_scan(), check.assertRaises(KeyboardInterrupt):
        model.scan(dosages, samples)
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
calls = []
handles = watch_handles()
main()
gc.collect()
check.assertTrue(handles)
check.assertEqual(set(handles.values()), {0})
