# shellcheck shell=bash
# Sourced by each test of the program. A test is a function whose name starts with test_; it runs
# in an empty folder and fails at its first failing command. The script ends with run_tests.
#
# Meson sets FAMMM and FAMMM_TEST_DATA. By hand: bash tests/program/NAME.sh [test_name]...

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
FAMMM=$(realpath -m "${FAMMM:-$root/build/examples/fammm/fammm}")
export FAMMM FAMMM_TEST_DATA=${FAMMM_TEST_DATA:-$root/tests/data} LC_ALL=C
chosen_tests=("$@")

fammm() { "$FAMMM" "$@"; }

fail() {
    echo "$*" >&2
    exit 1
}

# skip REASON: for a test of a feature that this build lacks.
skip() {
    echo "$*" >&2
    exit 77
}

# expect_failure STATUS WORDS COMMAND...: exits with STATUS, and standard error holds WORDS.
expect_failure() {
    local expected=$1 words=$2 status=0
    shift 2
    "$@" >stdout.txt 2>stderr.txt || status=$?
    [[ $status == "$expected" ]] || fail "$*: status $status, expected $expected: $(<stderr.txt)"
    expect_text stderr.txt "$words"
}

# expect_text FILE WORDS
expect_text() { grep -qF -- "$2" "$1" || fail "$1 lacks '$2': $(head -c 2000 "$1")"; }

# expect_equal GOT EXPECTED
expect_equal() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }

# expect_near GOT EXPECTED TOLERANCE
expect_near() {
    awk -v a="$1" -v b="$2" -v t="$3" 'BEGIN { exit !(a ~ /^-?[0-9.]/ && a - b <= t && b - a <= t) }' ||
        fail "got '$1', expected $2 within $3"
}

# json FILE EXPRESSION: print a value, such as: json fit.json '["fixed"][0]["estimate"]'
json() { python3 -c "import json, sys; print(json.load(open(sys.argv[1]))$2)" "$1"; }

# fenced PAGE LANGUAGE: print a Markdown page's code blocks in that language.
fenced() { awk -v fence="\`\`\`$2" '/^```/ { on = $0 == fence; next } on' "$1"; }

# Reports in the Test Anything Protocol.
run_tests() {
    local name number=0 failed=0
    ((${#chosen_tests[@]})) || mapfile -t chosen_tests < <(compgen -A function test_)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    echo "1..${#chosen_tests[@]}"
    for name in "${chosen_tests[@]}"; do
        number=$((number + 1))
        mkdir "$scratch/$name"
        (
            set -Eeuo pipefail
            trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
            cd "$scratch/$name"
            "$name"
        ) >"$scratch/log" 2>&1
        case $? in
        0) echo "ok $number - $name" ;;
        77) echo "ok $number - $name # SKIP $(tail -n 1 "$scratch/log")" ;;
        *)
            echo "not ok $number - $name"
            sed 's/^/# /' "$scratch/log" >&2
            failed=1
            ;;
        esac
    done
    return $failed
}
