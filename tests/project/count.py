"""Print 'N passed, N failed' from Meson's test log, counting each case within a test program."""
import json
import re
import sys


def count(output: str, result: str) -> tuple[int, int]:
    passed = len(re.findall(r"^ok \d+ [^#\n]*$", output, re.MULTILINE))
    failed = len(re.findall(r"^not ok ", output, re.MULTILINE))
    for cases, failures, errors in re.findall(
        r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", output
    ):
        failed += int(failures) + int(errors)
        passed += int(cases) - int(failures) - int(errors)
    if result == "OK":
        return max(passed, 1), failed
    return passed, failed if result == "SKIP" else max(failed, 1)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as log:
        counts = [count(test["stdout"] or "", test["result"]) for test in map(json.loads, log)]
    print(f"{sum(c[0] for c in counts)} passed, {sum(c[1] for c in counts)} failed")


if __name__ == "__main__":
    main()
