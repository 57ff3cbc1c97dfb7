"""Call every public function with one bad argument at a time: a NULL, an unknown enumerator, an
index out of range, a NaN. None may crash, and a NULL is refused unless the comment allows it.

usage: arguments.py LIBRARY      It reports in the Test Anything Protocol.
"""
import ctypes as c
import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "doc"))
from headers import read_headers  # noqa: E402

DECLARATIONS = [d for header in read_headers() for d in header.declarations]
FUNCTIONS = {d.name: d for d in DECLARATIONS if d.is_function}
ENUMERATIONS = {d.name for d in DECLARATIONS if d.code.startswith("typedef enum")}
# These have more than two fields, so they are returned through a hidden argument.
LARGE_RESULTS = {d.name for d in DECLARATIONS if d.code.startswith("typedef struct")
                 and len(re.findall("[,;]", d.bare)) > 3}
SCALARS = {"size_t": c.c_size_t, "int64_t": c.c_int64, "uint64_t": c.c_uint64,
           "double": c.c_double, "bool": c.c_bool, "int": c.c_int}
INDICES = {"i", "j", "k", "row", "column", "term", "trait", "index"}
OK, ERR_ARGUMENT = 0, 1
ROOM = 4096

library = c.CDLL(os.path.abspath(sys.argv[1]))
carry_on = c.CFUNCTYPE(c.c_int)(lambda: 0)


def make(name, *arguments, outputs=1):
    made = [c.c_void_p() for _ in range(outputs)]
    status = library["fammm_" + name](*arguments, *map(c.byref, made), None)
    assert status == OK, name
    return made[0] if outputs == 1 else made


class Words(c.Structure):
    """Room for any structure that is too large to be returned in registers."""
    _fields_ = [("word", c.c_void_p * 32)]


def inspect(kind, handle):
    function = library[f"fammm_{kind}_inspect"]
    function.restype = Words
    return [c.c_void_p(word) for word in function(handle).word]


def handles():
    """A working handle of each type, from a small study."""
    h = {n[:-4]: make(n[6:]) for n, f in FUNCTIONS.items()
         if n.endswith("_new") and len(f.parameters) == 2}
    for setting, value in (0, 3), (5, 4):  # families, variants
        make("study_options_set_number", h["fammm_study_options"], setting, c.c_double(value),
             outputs=0)
    study = h["fammm_study"] = make("study_new", None, h["fammm_study_options"], c.c_uint64(1))
    make("study_add_trait", study, b"y ~ (1|fam)", None, c.c_size_t(0), None, outputs=0)
    h["fammm_pedigree"], h["fammm_table"] = inspect("study", study)[:2]
    h["fammm_ids"] = inspect("pedigree", h["fammm_pedigree"])[2]
    model = make("formula_build", h["fammm_table"], b"y ~ (1|fam)", None, outputs=2)
    fit, genotypes = make("fit_new", *model, None), make("study_genotypes", study)
    return h | {
        "fammm_design": model[0], "fammm_cov": model[1], "fammm_fit": fit,
        "fammm_genotypes": genotypes, "fammm_overview": make("overview_new", None, None),
        "fammm_matrix": make("pedigree_matrix", h["fammm_pedigree"], 0),
        "fammm_sampler": make("sampler_from_fit", fit), "fammm_output": make("output_open", b"out"),
        "fammm_grm": make("grm_new", genotypes),
        "fammm_scan": make("scan_new", fit, genotypes, None),
    }


def plausible(kind, name, known):
    base = kind.replace("const", "").strip(" *")
    if kind in SCALARS:
        return SCALARS[kind](0 if name in INDICES else 1)
    if kind in ENUMERATIONS:
        return c.c_int(0)
    if base.endswith("_fn"):
        return carry_on
    if kind == "const char *":
        return {"formula": b"y ~ 1", "hypothesis": b"(Intercept)"}.get(name, b"fam")
    if kind == "const char *const *":
        return (c.c_char_p * ROOM)(*[b"1"] * ROOM)
    if kind == "fammm_output *const *":
        return (c.c_void_p * 1)(known["fammm_output"])
    if base == "FILE":
        return c.c_void_p.in_dll(c.CDLL(None), "stderr")
    if base in known and not kind.endswith("**"):
        return known[base]
    return (c.c_double * ROOM)(*[1.0 if base == "double" else 0.0] * ROOM)


def bad_values(kind, name):
    if "*" in kind:
        return [None]
    if kind in ENUMERATIONS:
        return [c.c_int(99), c.c_int(-1)]
    return [c.c_size_t(2**40), c.c_size_t(-1)] if kind == "size_t" and name in INDICES else []


def odd_values(kind):
    """These may be accepted, or refused with any status."""
    return {"size_t": [c.c_size_t(0)], "double": [c.c_double(float("nan")), c.c_double(-1)],
            "int64_t": [c.c_int64(-1), c.c_int64(2**63 - 1)], "int": [c.c_int(-1)],
            "const char *": [b""], "const char *const *": [(c.c_char_p * ROOM)()],
            "const int64_t *": [(c.c_int64 * ROOM)(*[value] * ROOM) for value in (-2, 2**40)],
            "const double *": [(c.c_double * ROOM)(*[float("nan")] * ROOM)]}.get(kind, [])


def may_be_null(function, name):
    return name in ("err", "user", "progress", "options") or re.search(r"NULL", function.comment)


def status_of(function, arguments):
    """In a process of its own, so that a crash is a result and no call affects the next."""
    sys.stdout.flush()
    child = os.fork()
    if not child:
        call = library[function.name]
        if function.result in LARGE_RESULTS:
            call.restype = Words
        status = call(*arguments)
        os._exit(status if function.result == "fammm_status" else OK)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def faults(function, known):
    good = [plausible(kind, name, known) for kind, name in function.parameters]
    for at, (kind, name) in enumerate(function.parameters):
        for value in bad_values(kind, name):
            status = status_of(function, good[:at] + [value] + good[at + 1:])
            allowed = function.result != "fammm_status" or (
                value is None and may_be_null(function, name))
            if status < 0 or not (allowed or status == ERR_ARGUMENT):
                yield f"{name} = {value} gives {status}"
        for value in odd_values(kind):
            if status_of(function, good[:at] + [value] + good[at + 1:]) < 0:
                yield f"{name} = {value} crashes"


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        known = handles()
        print(f"1..{len(FUNCTIONS)}")
        for number, function in enumerate(FUNCTIONS.values(), 1):
            found = "; ".join(faults(function, known))
            print(f"{'not ok' if found else 'ok'} {number} - {function.name} {found}")


if __name__ == "__main__":
    main()
