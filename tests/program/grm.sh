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

# The same markers, and the same statistics up to the rounding of the GRM.
expect_same_scan() {
    expect_equal "$(cut -f 9 "$1")" "$(cut -f 9 "$2")"
    paste <(cut -f 12 "$1") <(cut -f 12 "$2") |
        awk 'NR > 1 && ($1 - $2) ^ 2 > (1e-4 * (1 + $1)) ^ 2 { print; bad = 1 } END { exit bad }'
}

test_a_loco_scan_is_one_scan_for_each_chromosome() {
    fammm simulate --out s --families 6 --variants 900 --chromosomes 3 --missing-rate 0.01
    local scan=(fammm scan --data s.pheno.tsv --genotypes s.bed --test score
        --model 'y ~ age + (1|gr(id,cov=GRM))')
    for threshold in '' --threshold=0.2; do
        for chromosome in 1 2 3; do
            fammm grm --genotypes s.bed --loco $chromosome ${threshold:+"$threshold"} --out k.tsv
            "${scan[@]}" --matrix GRM=k.tsv --region $chromosome | tail -n +$((1 + (chromosome > 1)))
        done >apart.tsv
        "${scan[@]}" --loco ${threshold:+"$threshold"} >loco.tsv
        expect_same_scan apart.tsv loco.tsv
    done
    "${scan[@]}" --loco >whole.tsv
    { "${scan[@]}" --loco --shard 1/2 && "${scan[@]}" --loco --shard 2/2 | tail -n +2; } | cmp - whole.tsv
    "${scan[@]}" --loco --region 2:1-1000000 | cmp - <(awk 'NR == 1 || ($1 == 2 && $2 <= 1e6)' whole.tsv)
    "${scan[@]}" --loco --region 9 | cmp - <(head -n 1 whole.tsv)
    expect_failure 2 '--threshold needs --loco' "${scan[@]}" --threshold 0.1
    expect_failure 2 'drop --matrix GRM' "${scan[@]}" --loco --matrix GRM=k.tsv
    expect_failure 2 'with the matrix GRM' fammm scan --data s.pheno.tsv --genotypes s.bed --loco --model 'y ~ 1'
}

test_a_result_never_replaces_the_lists_beside_the_genotypes() {
    fammm simulate --out small --families 2 --variants 20
    cp small.bim kept.bim
    expect_failure 2 'would replace the genotypes file, small.bim' \
        fammm grm --genotypes small.bed --out small.bim
    cmp small.bim kept.bim
}

run_tests
