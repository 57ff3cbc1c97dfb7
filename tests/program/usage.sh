#!/usr/bin/env bash
# What all commands share: help, usage errors and exit statuses.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

commands() { fammm --help | awk '/^  [a-z]/ { print $1 }'; }

test_version_and_overview() {
    fammm --version | grep -Eq '^fammm [0-9]+\.[0-9]+\.[0-9]+$'
    expect_failure 2 'Usage: fammm' fammm
    expect_failure 2 "unknown command 'frobnicate'" fammm frobnicate
}

test_every_command_has_help_that_fits_a_terminal() {
    for name in $(commands); do
        fammm "$name" --help >help.txt
        expect_text help.txt "Usage: fammm $name"
        expect_text help.txt '--out FILE'
        fammm help "$name" | cmp - help.txt
        expect_equal "$(awk 'length > 100' help.txt)" ''
    done
}

test_bad_usage_exits_with_2() {
    expect_failure 2 "'stray' belongs to no option" fammm fit stray
    for name in $(commands); do
        expect_failure 2 "unknown option '--frobnicate'" fammm "$name" --frobnicate
        expect_failure 2 "'stray'" fammm "$name" stray
        expect_failure 2 '--out needs a value' fammm "$name" --out --threads 1
        expect_failure 2 '--out is given twice' fammm "$name" --out a --out=b
        expect_failure 2 '--threads must be from 1' fammm "$name" --threads 0
        for bad in 2x -1 1.5 ' 2' 0x2 99999999999999999999; do
            expect_failure 2 "needs a whole number, not '$bad'" fammm "$name" --threads "$bad"
        done
    done
}

help_to_full_disk() { fammm --help >/dev/full; }

test_a_full_disk_is_an_error() {
    [[ -w /dev/full ]] || skip 'no /dev/full'
    expect_failure 1 'cannot write to standard output' help_to_full_disk
}

run_tests
