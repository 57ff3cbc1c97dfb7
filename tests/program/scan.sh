#!/usr/bin/env bash
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

TERMS='age + sex + (1 | gr(id, cov = A)) + (1 | id)'

make_study() {
    fammm simulate --out s --families 20 --visits 2 --variants 60 --causal 2 --missing-rate 0.02
}

# scan RESPONSE [OPTION]...
scan() {
    fammm scan --data s.pheno.tsv --pedigree s.pedigree.tsv --genotypes s.bed \
        --model "$1 ~ $TERMS" "${@:2}"
}

test_the_table_starts_with_the_required_columns() {
    make_study
    local columns='chromosome base_pair_location effect_allele other_allele beta standard_error'
    columns+=' effect_allele_frequency p_value marker n neg_log_10_p_value statistic'
    columns+=' minor_allele_count status'
    scan y >plain.tsv
    expect_equal "$(head -n 1 plain.tsv | tr '\t' ' ')" "$columns"
    expect_equal "$(tail -n +2 plain.tsv | cut -f 9)" "$(cut -f 2 s.bim)"
    scan y --interact sex >both.tsv
    expect_equal "$(head -n 1 both.tsv | tr '\t' ' ')" \
        "$columns beta_interaction standard_error_interaction p_interaction p_joint"
    paste <(cut -f 12 plain.tsv) <(cut -f 12 both.tsv) |
        awk 'NR > 1 && ($1 - $2) ^ 2 > (2e-3 * (1 + $1)) ^ 2 { bad = 1 } END { exit bad }'
}

test_the_order_of_the_rows_changes_nothing() {
    make_study
    scan y --test score | cut -f 12 >before.tsv
    (head -n 1 s.pheno.tsv && tail -n +2 s.pheno.tsv | sort -r) >shuffled.tsv
    mv shuffled.tsv s.pheno.tsv
    scan y --test score | cut -f 12 | paste before.tsv - |
        awk 'NR > 1 && ($1 - $2) ^ 2 > (1e-5 * (1 + $1)) ^ 2 { bad = 1 } END { exit bad }'
}

test_each_of_several_traits_gets_its_own_rows() {
    make_study
    scan y --traits 'y, rint(y)' >all.tsv
    expect_equal "$(head -n 1 all.tsv | cut -f 15)" trait
    for trait in y 'rint(y)'; do
        awk -F '\t' -v trait="$trait" '$15 == trait' all.tsv | cut -f 1-14 |
            cmp - <(scan "$trait" | tail -n +2)
    done
    expect_failure 2 'empty name' scan y --traits y,
}

test_a_variant_conditioned_on_is_collinear() {
    make_study
    local markers
    markers=$(scan y --min-maf 0.1 | sed -n '2p;5p' | cut -f 9 | paste -s -d ,)
    scan y --condition "$markers" >out.tsv
    expect_equal "$(awk '$14 == "collinear" { print $9 }' out.tsv | paste -s -d ,)" "$markers"
    expect_failure 1 'cannot condition on rs0' scan y --condition rs0 --out never.tsv
    [[ ! -e never.tsv ]]
}

test_a_filter_keeps_exactly_the_rows_that_pass() {
    make_study
    scan y | awk 'NR == 1 || $13 >= 100' | cmp - <(scan y --min-mac 100)
    expect_failure 2 '--min-maf' scan y --min-maf 0.7
}

# A sibship's mean would cancel against its contrasts in single precision. Without rounding, at a
# tolerance of 0, the sums go over pairs of people.
test_large_sibships_keep_their_digits() {
    awk 'BEGIN { print "id father mother sex"
        for (f = 1; f <= 4; f++) {
            print f "a 0 0 1"; print f "b 0 0 2"
            for (k = 1; k <= 250; k++) print f "_" k, f "a", f "b", 1 + k % 2 } }' >sibs.txt
    fammm simulate --out s --pedigree sibs.txt --variants 300 --missing-rate 0.01
    local scan=(fammm scan --data s.pheno.tsv --pedigree sibs.txt --genotypes s.bed --test score
        --model 'y ~ age + (1|gr(id,cov=A))' --backend blocks
        --constrain 'var(id.A)=200' --constrain 'var(residual)=0.5')
    "${scan[@]}" | cut -f 6 >rounded.txt
    "${scan[@]}" --tolerance 0 | cut -f 6 >exact.txt
    paste rounded.txt exact.txt | awk 'NR > 1 && $1 != "NA" { differs += $1 != $2
        if (($1 / $2 - 1) ^ 2 > 5e-6 ^ 2) { print; bad = 1 } } END { exit bad || !differs }'
}

run_tests
