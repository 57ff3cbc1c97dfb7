#!/usr/bin/env bash
# fammm test, and the inference options of fammm fit.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

POLYGENIC='y ~ age + sex + (1 | gr(id, cov = A))'

# 120 people, of whom the first has no phenotype.
make_study() {
    fammm simulate --out s --families 12 --family-size 10 --variants 0 --seed 3 \
        --model "$POLYGENIC" 2>/dev/null
    sed 2d s.pheno.tsv >data.tsv
    study=(--data data.tsv --pedigree s.pedigree.tsv)
}

test_a_variance_gets_the_mixture_or_the_exact_test() {
    make_study
    fammm test "${study[@]}" --model "$POLYGENIC" --null-model 'y ~ age + sex' --json >a.json
    fammm test "${study[@]}" --model "$POLYGENIC" --null-constrain 'var(id.A) = 0' --json \
        --simulations 5000 >b.json
    expect_equal "$(json a.json '["method"]')" "chi-square mixture"
    expect_equal "$(json b.json '["method"]')" "exact restricted LRT"
    expect_near "$(json a.json '["statistic"]')" "$(json b.json '["statistic"]')" 1e-6
    expect_near "$(json a.json '["lod"] * 4.605170186')" "$(json a.json '["statistic"]')" 1e-6
    expect_near "$(json a.json '["aic_full"]')" "$(json a.json '["loglik_full"] * -2 + 10')" 1e-6
}

test_a_bootstrap_does_not_depend_on_the_threads() {
    make_study
    for threads in 1 3; do
        fammm test "${study[@]}" --model "$POLYGENIC" --ml --simulations 200 --threads "$threads" \
            --null-model 'y ~ age + (1 | gr(id, cov = A))' --out "$threads.txt"
    done
    cmp 1.txt 3.txt
    expect_text 1.txt "parametric bootstrap, 200 simulations"
}

test_the_null_uses_the_full_models_rows() {
    make_study
    awk -F'\t' -v OFS='\t' 'NR == 5 { $7 = "NA" } 1' data.tsv >gap.tsv
    fammm test --data gap.tsv --model 'y ~ age' --null-model 'y ~ 1' --ml --json >a.json
    expect_equal "$(json a.json '["n_obs"]')" 118
}

test_bad_comparisons_are_refused() {
    make_study
    expect_failure 2 "--null-model" fammm test "${study[@]}" --model "$POLYGENIC"
    expect_failure 1 "--ml" fammm test "${study[@]}" --model "$POLYGENIC" --null-model 'y ~ age'
    expect_failure 1 "not nested" fammm test "${study[@]}" --model "$POLYGENIC" --out no.txt \
        --null-model 'y ~ age + sex + (1 | fam)'
    [[ ! -e no.txt ]]
}

test_a_fit_gives_intervals_and_contrasts() {
    make_study
    local asked=(--model "$POLYGENIC" --ci --df kenward-roger --contrast age --contrast 'age; sexM')
    fammm fit "${study[@]}" "${asked[@]}" --json >a.json
    expect_near "$(json a.json '["contrasts"][0]["p"]')" "$(json a.json '["fixed"][1]["p"]')" 1e-9
    expect_equal "$(json a.json '["contrasts"][1]["df"]')" 2
    expect_near "$(json a.json '["shares"][0]["ci"][0]')" \
        "$(json a.json '["shares"][1]["ci"][1] * -1 + 1')" 1e-3
    fammm fit "${study[@]}" "${asked[@]}" >summary.txt
    expect_text summary.txt "Wald tests:"
    expect_text summary.txt "CI upper"
}

test_predictions_add_up_and_cover_relatives_without_a_phenotype() {
    make_study
    fammm fit "${study[@]}" --model "$POLYGENIC" --blups blups.tsv --residuals rows.tsv >/dev/null
    expect_equal "$(wc -l <blups.tsv) $(wc -l <rows.tsv)" "121 120"
    expect_equal "$(head -n 1 blups.tsv)" $'term\tlevel\tcolumn\testimate\tse'
    expect_near "$(awk -F'\t' 'FNR == 1 { next } NR == FNR { u[$2] = $4; next }
        { sum += ($4 - $6 - u[$2])^2 + ($3 - $4 - $5)^2 } END { print sum }' blups.tsv rows.tsv)" 0 1e-12
}

test_a_failed_run_leaves_no_predictions() {
    make_study
    expect_failure 1 "'height'" fammm fit "${study[@]}" --model "$POLYGENIC" --blups blups.tsv \
        --contrast height
    [[ ! -e blups.tsv ]]
}

run_tests
