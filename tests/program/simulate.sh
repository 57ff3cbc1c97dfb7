#!/usr/bin/env bash
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# within_four_errors FIT PART INDEX TRUTH
within_four_errors() {
    expect_near "$(json "$1" "['$2'][$3]['estimate']")" "$4" "$(json "$1" "['$2'][$3]['se'] * 4")"
}

test_a_fit_recovers_the_truth() {
    local model='y ~ age + (1|gr(id,cov=A)) + (1|id)'
    fammm simulate --out s --families 150 --visits 3 --dropout 0.2 --twin-rate 0.05 --variants 0 \
        --model "$model" --set age=0.05 --set 'var(id.A)=2' --set 'var(id) = 0.5'
    expect_text s.truth.tsv $'y\tvar(id.A)\t2'
    [[ ! -e s.bed ]]
    fammm fit --data s.pheno.tsv --pedigree s.pedigree.tsv --model "$model" --json >fit.json
    within_four_errors fit.json fixed 1 0.05
    within_four_errors fit.json variance 0 2
    within_four_errors fit.json variance 1 0.5
    within_four_errors fit.json variance 2 1
}

test_the_seed_decides_everything() {
    fammm simulate --out a --seed 5 --missing-rate 0.1 --family binomial
    fammm simulate --out b --seed 5 --missing-rate 0.1 --family binomial
    fammm simulate --out c --seed 6 --missing-rate 0.1 --family binomial
    for suffix in bed pheno.tsv pedigree.tsv; do
        cmp "a.$suffix" "b.$suffix"
        if cmp -s "a.$suffix" "c.$suffix"; then fail "$suffix ignores the seed"; fi
    done
    expect_equal "$(cut -f 9 a.pheno.tsv | sort -u | xargs)" '0 1 y'
}

test_a_given_pedigree_may_repeat_ids() {
    for family in a b c; do
        printf '%s\n' "$family 3 1 2 0 -9" "$family 4 1 2 1 -9"
    done >p.fam
    fammm simulate --out s --pedigree p.fam --model 'y ~ (1|gr(id,cov=A))'
    fammm kinship --pedigree s.fam | cmp - <(fammm kinship --pedigree p.fam)
}

test_the_study_that_gave_the_pedigree_is_not_replaced() {
    fammm simulate --out real --variants 20
    cksum real.* >before
    for file in real.fam real.pedigree.tsv; do
        expect_failure 2 "would replace the pedigree file, ./$file" \
            fammm simulate --pedigree "$file" --out ./real
    done
    cksum real.* | diff before -
}

test_bad_requests_leave_no_files() {
    expect_failure 2 '--out is needed' fammm simulate
    expect_failure 2 'dropout must be from 0 to 1' fammm simulate --out s --dropout 2
    expect_failure 2 'exceeds the number of variants' fammm simulate --out s --causal 2 --variants 1
    expect_failure 1 'var(hhid)' fammm simulate --out s --set 'var(house)=1'
    expect_failure 1 'limit' fammm simulate --out s --families 1e8
    expect_equal "$(echo s.*)" 's.*'
}

run_tests
