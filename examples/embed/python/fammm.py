"""Fit and scan from Python through ctypes. All statistics are the library's.

    model = fammm.Fit("y ~ age + (1|gr(id, cov = A))", data, pedigree)
    model.variance["var(id.A)"].estimate
    model.scan(dosages, samples).log_p

A table is anything that maps names to columns, such as a dict of lists or a pandas data frame.
The library is $FAMMM_LIBRARY, or else is found as the system's loader finds it.
"""
import ctypes as c
import math
import numbers
import os
import threading
import warnings
import weakref
from array import array
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Optional, Sequence

Table = Mapping[str, Sequence[Any]]

_library = c.CDLL(os.environ.get("FAMMM_LIBRARY", "libfammm.so.0"))
_Progress = c.CFUNCTYPE(c.c_int, c.c_size_t, c.c_size_t, c.c_void_p)
_NO_MEMORY = 2
_FAMILIES = ("gaussian", "binomial", "poisson")
_METHODS = ("default", "REML", "ML", "Laplace", "EP")
_TESTS = ("default", "lrt", "wald", "score")


class Error(Exception):
    """The library's message, with its fammm_status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Estimate(NamedTuple):
    estimate: float
    se: float


class Scan(NamedTuple):
    """One number for each variant; NaN where it cannot be tested."""

    beta: Sequence[float]
    standard_error: Sequence[float]
    log_p: Sequence[float]


class _Estimate(c.Structure):
    _fields_ = [("name", c.c_char_p), ("value", c.c_double), ("se", c.c_double), ("state", c.c_int)]


class _FitInfo(c.Structure):
    _fields_ = [("family", c.c_int), ("method", c.c_int), ("backend", c.c_int),
                ("rows", c.c_size_t), ("iterations", c.c_size_t),
                ("degrees_of_freedom", c.c_size_t), ("loglik", c.c_double), ("aic", c.c_double),
                ("bic", c.c_double), ("fixed_covariance", c.c_void_p), ("n_terms", c.c_size_t),
                ("term_names", c.c_void_p), ("term_levels", c.c_void_p), ("n_notes", c.c_size_t),
                ("notes", c.POINTER(c.c_char_p))]


class _ScanInfo(c.Structure):
    _fields_ = [("null", c.c_void_p), ("n_notes", c.c_size_t), ("notes", c.POINTER(c.c_char_p)),
                ("tallies", c.c_size_t * 6)]


def _notes(info: Any) -> list[str]:
    return [info.notes[i].decode() for i in range(info.n_notes)]


def _get(result: Any, name: str, *arguments: object) -> Any:
    function = _library["fammm_" + name]
    function.restype = result
    return function(*arguments)


def _call(name: str, *arguments: object) -> None:
    message = c.create_string_buffer(256)
    status = _get(c.c_int, name, *arguments, message)
    if status:
        text = message.value.decode(errors="replace")
        raise MemoryError(text) if status == _NO_MEMORY else Error(text, status)


class _Handle:
    """Owns one of the library's objects, from before it is made, and frees it when collected."""

    def __init__(self, kind: str) -> None:
        self._as_parameter_ = c.c_void_p()
        self.out = c.byref(self._as_parameter_)
        free = weakref.finalize(self, _get, None, kind + "_free", self._as_parameter_)
        free.atexit = False  # another thread may still be using it


def _new(kind: str, *arguments: object, how: str = "new") -> _Handle:
    handle = _Handle(kind)
    _call(f"{kind}_{how}", *arguments, handle.out)
    return handle


def _interruptibly(watched: _Handle, kind: str, work: Callable[[], None]) -> None:
    """ctypes loses an exception that is raised in a callback. So the work runs on another thread,
    and this one, which gets any KeyboardInterrupt, only tells the callback to cancel it."""
    stop = threading.Event()
    progress = _Progress(lambda done, total, user: stop.is_set())
    _get(None, kind + "_set_progress", watched, progress, None)
    with ThreadPoolExecutor(1) as worker:
        try:
            worker.submit(lambda alive: work(), progress).result()
        finally:
            stop.set()


def _choice(value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
    return choices.index(value)


def _is_missing(value: object) -> bool:
    return value is None or str(value) in ("nan", "<NA>")


def _is_double(value: object) -> bool:
    """Not an ID with more digits than a double holds."""
    if isinstance(value, numbers.Integral):
        return abs(int(value)) < 10**15
    return isinstance(value, numbers.Real)


def _text(value: object) -> Optional[bytes]:
    """A column of whole numbers turns into floats where one is missing, so 7.0 is the ID 7."""
    if _is_missing(value):
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).encode()


def _texts(values: Iterable[object]) -> "c.Array[c.c_char_p]":
    texts = [_text(value) for value in values]
    return (c.c_char_p * len(texts))(*texts)


def _rows(table: Table) -> c.c_size_t:
    lengths = {len(table[name]) for name in table}
    if len(lengths) != 1:
        raise ValueError("a table needs columns, all of one length")
    return c.c_size_t(lengths.pop())


def _add_column(table: _Handle, name: bytes, values: Any) -> None:
    if hasattr(values, "cat"):  # a categorical of pandas
        labels = _texts(values.cat.categories)
        levels = (c.c_int64 * len(values))(*values.cat.codes)
        ids = _new("ids", c.c_size_t(len(labels)), None, labels)
        _call("table_add_factor", table, name, levels, ids)
        return
    column = [math.nan if _is_missing(value) else value for value in values]
    if all(_is_double(value) for value in column):
        _call("table_add_numbers", table, name, (c.c_double * len(column))(*column))
    else:
        _call("table_add_text", table, name, _texts(column))


def _table(data: Table) -> _Handle:
    table = _new("table", _rows(data))
    for name in data:
        _add_column(table, str(name).encode(), data[name])
    return table


def _pedigree(table: Table) -> _Handle:
    links = [_texts(table[name]) for name in ("id", "father", "mother")]
    twins = _texts(table["mztwin"]) if "mztwin" in table else None
    return _new("pedigree", _rows(table), None, *links, None, twins, how="from_ids")


class Fit:
    """A fitted model. `pedigree` has the columns id, father, mother and optionally mztwin."""

    def __init__(self, formula: str, data: Table, pedigree: Optional[Table] = None,
                 family: str = "gaussian", method: str = "default") -> None:
        relatives = None if pedigree is None else _pedigree(pedigree)
        model, options = _new("formula_options"), _new("fit_options")
        _get(None, "formula_options_set_pedigree", model, relatives)
        _get(None, "formula_options_set_family", model, _choice(family, _FAMILIES))
        _get(None, "fit_options_set_method", options, _choice(method, _METHODS))
        design, cov, fit = _Handle("design"), _Handle("cov"), _Handle("fit")
        _call("formula_build", _table(data), formula.encode(), model, design.out, cov.out)
        _interruptibly(options, "fit_options",
                       lambda: _call("fit_new", design, cov, options, fit.out))
        self._fit = fit
        self.fixed, self.variance, self.shares = (self._estimates(part) for part in range(3))
        info = _get(_FitInfo, "fit_inspect", fit)
        self.loglik: float = info.loglik
        self.converged: bool = _get(c.c_bool, "fit_converged", fit)
        self.notes = _notes(info)

    def _estimates(self, part: int) -> dict[str, Estimate]:
        found = (_get(_Estimate, "fit_get", self._fit, part, c.c_size_t(i))
                 for i in range(_get(c.c_size_t, "fit_count", self._fit, part)))
        return {one.name.decode(): Estimate(one.value, one.se) for one in found}

    def scan(self, dosages: Sequence[Sequence[float]], samples: Sequence[object],
             test: str = "default", threads: int = 1) -> Scan:
        """Test each row of `dosages`, which has a number from 0 to 2, or NaN, for each sample."""
        values = _dosages(dosages, len(samples))
        n_samples, n_variants = c.c_size_t(len(samples)), c.c_size_t(len(dosages))
        ids = _new("ids", n_samples, None, _texts(samples))
        options = _new("scan_options")
        _get(None, "scan_options_set_test", options, _choice(test, _TESTS))
        genotypes = _new("genotypes", n_samples, n_variants, values, ids, None, how="from_dosages")
        _get(None, "genotypes_set_threads", genotypes, c.c_size_t(max(threads, 1)))
        columns = [(c.c_double * len(dosages))() for _ in Scan._fields]

        def work() -> None:
            scan = c.c_void_p()
            try:
                _call("scan_new", self._fit, genotypes, options, c.byref(scan))
                for note in _notes(_get(_ScanInfo, "scan_inspect", scan, c.c_size_t(0))):
                    warnings.warn(note)
                _call("scan_collect", scan, n_variants, *columns)
            finally:
                _get(None, "scan_free", scan)  # before what it borrows

        _interruptibly(genotypes, "genotypes", work)
        return Scan(*(list(column) for column in columns))


def _dosages(rows: Any, width: int) -> "c.Array[c.c_double]":
    """A NumPy array of doubles in C order is used in place; anything else is copied."""
    if hasattr(rows, "to_numpy"):  # iterating over a data frame would give its names
        rows = rows.to_numpy(float)
    if any(len(row) != width for row in rows):
        raise ValueError(f"each row of dosages needs {width} values, one for each sample")
    doubles = c.c_double * (len(rows) * width)
    if getattr(rows, "dtype", None) == "float64" and rows.flags.carray:
        return doubles.from_buffer(rows)
    values = array("d")
    for row in rows:
        values.extend(iter(row))
    return doubles.from_buffer(values)
