# shellcheck shell=bash
# What the tests of the hosts share.
# shellcheck source=tests/program/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../program/harness.sh"
export OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1

# need COMMAND [LEAST-VERSION]: CI sets FAMMM_NO_SKIP, so that no host drops out of it unnoticed.
need() {
    if type -P "$1" >/dev/null; then
        [[ -n ${2:-} ]] || return 0
        { echo "$2" && "$1" --version | grep -m 1 -oE '[0-9]+(\.[0-9]+)+'; } | sort -CV && return
    fi
    [[ -z ${FAMMM_NO_SKIP:-} ]] || fail "$* is missing"
    skip "$* is missing"
}

# use_prefix FOLDER: let pkg-config, the loader and fammm() find what is installed there.
use_prefix() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name fammm.pc)")
    LD_LIBRARY_PATH=$(dirname "$PKG_CONFIG_PATH")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    FAMMM=$1/bin/fammm
    export PKG_CONFIG_PATH LD_LIBRARY_PATH
}

# expect_numbers GOT EXPECTED: the files hold the same numbers, to the six digits that are printed.
expect_numbers() {
    paste <(xargs -n 1 <"$1") <(xargs -n 1 <"$2") | awk -F '\t' '
        function size(x) { return x < 0 ? -x : x }
        $1 !~ /^-?[0-9]/ || $2 !~ /^-?[0-9]/ || size($1 - $2) > 2e-5 * (0.1 + size($2)) {
            print "number " NR " is " $1 ", not " $2
            wrong = 1
        }
        END { exit wrong || !NR }'
}

# command_numbers PART GENOTYPES MODEL-OPTION...: the command's estimates of that part, and then
# each variant's beta, standard error and log p.
command_numbers() {
    local part=$1 genotypes=$2
    shift 2
    fammm fit "$@" --json >fit.json
    json fit.json "['$part']" | grep -oE "'estimate': [^,]*" | cut -d ' ' -f 2
    fammm scan "$@" --genotypes "$genotypes" | awk -F '\t' 'NR > 1 { print $5, $6, -$11 * log(10) }'
}

# expect_arrays_output PROGRAM: what the command gives on the data of arrays.c.
expect_arrays_output() {
    local name
    for name in PERSON FATHER MOTHER Y DOSAGES; do
        sed -n "s/.* ${name}\[\] = {\(.*\)};/\1/p" "$root/examples/embed/c/arrays.c" | tr -d , |
            xargs -n 1 >"$name"
    done
    paste PERSON FATHER MOTHER Y |
        awk '{ print 1, $1 + 1, $2 + 1, $3 + 1, 0, $4 }' | tee trios.fam |
        awk 'BEGIN { print "id y" } { print $2, $6 }' >trios.txt
    echo '1 v 0 1 A C' >trios.bim
    python3 -c 'import sys
codes = [(3, 2, 0)[int(line)] for line in sys.stdin]
packed = sum(code << 2 * i for i, code in enumerate(codes)).to_bytes(3, "little")
sys.stdout.buffer.write(b"\x6c\x1b\x01" + packed)' <DOSAGES >trios.bed
    command_numbers shares trios.bed --data trios.txt --pedigree trios.fam \
        --model 'y ~ (1|gr(id,cov=A))' | xargs | cut -d ' ' -f 1,3,5 >expected
    "$1" | cut -d ' ' -f 2,4,6 >got
    expect_numbers got expected
}
