#!/usr/bin/env bash
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# The last is the son of a father and his daughter.
write_pedigree() { printf '%s\n' 'f dad 0 0 1 -9' 'f girl dad mum 2 -9' 'f boy dad girl 1 -9' >p.fam; }
entry() { awk -v a="$1" -v b="$2" '($1 == a && $2 == b) || ($1 == b && $2 == a) { print $3 }'; }

test_matrices_and_inbreeding() {
    write_pedigree
    expect_equal "$(fammm kinship --pedigree p.fam | entry boy dad)" 0.75
    expect_equal "$(fammm kinship --pedigree p.fam --kind X | entry dad dad)" 2
    expect_equal "$(fammm kinship --pedigree p.fam --inbreeding | grep boy)" $'boy\t0.25'
    expect_failure 1 "'boy' is inbred" fammm kinship --pedigree p.fam --kind D
    expect_failure 2 'exclude each other' fammm kinship --pedigree p.fam --kind D --inbreeding
    expect_failure 2 'either --pedigree or --matrix' fammm kinship
}

test_formats_convert_without_loss_when_ids_repeat() {
    write_pedigree
    sed 's/^f/g/' p.fam | cat p.fam - >both.fam
    fammm kinship --pedigree both.fam >direct.tsv
    expect_text direct.tsv $'boy\tboy\t1.25\tg\tg'
    for name in a.tsv a.grm.bin a.grm.sp; do
        fammm kinship --pedigree both.fam --out "$name"
        fammm kinship --matrix "$name" | cmp - direct.tsv
    done
}

run_tests
