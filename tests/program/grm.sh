#!/usr/bin/env bash
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Entries have a standard error of about 0.015, and relatives in these families have 0.5 or 0.25.
test_a_thresholded_grm_finds_the_relatives() {
    fammm simulate --out s --families 200 --family-size 4 --variants 5000 --missing-rate 0.01
    fammm grm --genotypes s.bed --threshold 0.15 --out s.grm.sp --threads 1
    fammm kinship --matrix s.grm.sp | cut -f 1,2 |
        cmp - <(fammm kinship --pedigree s.pedigree.tsv | cut -f 1,2)
    fammm grm --genotypes s.bed --threshold 0.15 --out two.grm.sp --threads 2
    cmp s.grm.sp two.grm.sp
}

test_leaving_one_of_two_chromosomes_out_leaves_the_other() {
    fammm simulate --out s --families 3 --chromosomes 2
    fammm grm --genotypes s.bed --loco 2 --out without.grm.bin
    fammm grm --genotypes s.bed --region 1 --out with.grm.bin
    cmp without.grm.bin with.grm.bin
    expect_failure 1 'no variant for a GRM' fammm grm --genotypes s.bed --region 1 --loco 1
}

run_tests
