#!/usr/bin/env bash
# fammm fit, from files to results.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# Three people with two visits each. The mean squares are 38 between and 2 within, so REML gives
# var(id) = (38 - 2) / 2 and the mean 6 has the variance 38 / 6.
balanced() { printf 'id\ty\na\t2\na\t4\nb\t3\nb\t5\nc\t10\nc\t12\n' >balanced.tsv; }

# 40 families of two parents and two children, seen three times.
families() {
    python3 - <<'PYTHON'
import random
random.seed(1)
with open("study.ped", "w") as ped, open("study.tsv", "w") as table:
    print("id father mother", file=ped)
    print("id", "fam", "visit", "sex", "age", "y", sep="\t", file=table)
    for fam in range(40):
        genes = [random.gauss(0, 1), random.gauss(0, 1)]
        genes += [sum(genes) / 2 + random.gauss(0, 0.7) for _ in range(2)]
        for k, gene in enumerate(genes):
            print(f"p{fam}_{k}", *([f"p{fam}_0", f"p{fam}_1"] if k > 1 else [0, 0]), file=ped)
            own, age = random.gauss(0, 0.7), random.randrange(20, 70)
            for visit in (1, 2, 3):
                y = gene + own + age / 50 + random.gauss(0, 1)
                print(f"p{fam}_{k}", fam, visit, "MF"[k % 2], age + visit, f"{y:.4f}",
                      sep="\t", file=table)
PYTHON
}
model='y ~ age + sex + (1 | gr(id, cov = A)) + (1 | id)'

shuffle() { head -n 1 "$1" && tail -n +2 "$1" | sort -R --random-source="$1"; }

# results DATA [OPTION]...: the summary, without the lines that name files or count steps.
results() { fammm fit --model "$model" --data "$@" | grep -v '^Data:' | sed 's/(converged.*//'; }

test_json_matches_the_analysis_of_variance() {
    balanced
    fammm fit --data balanced.tsv --model 'y ~ (1 | id)' --json --out fit.json
    expect_equal "$(json fit.json '["method"]') $(json fit.json '["n_obs"]')" 'REML 6'
    expect_equal "$(json fit.json '["converged"]') $(json fit.json '["notes"]')" 'True []'
    expect_equal "$(json fit.json '["variance"][0]["name"]')" 'var(id)'
    expect_near "$(json fit.json '["variance"][0]["estimate"]')" 18 1e-3
    expect_near "$(json fit.json '["shares"][0]["estimate"]')" 0.9 1e-5
    expect_near "$(json fit.json '["fixed"][0]["estimate"]')" 6 1e-9
    expect_near "$(json fit.json '["fixed"][0]["se"] ** 2 * 6')" 38 1e-3
    expect_equal "$(json fit.json '["fixed"][0]["df"]') $(json fit.json '["shares"][0]["ci"]')" \
        'None None'
    expect_near "$(json fit.json '["aic"]')" "$(json fit.json '["loglik"] * -2 + 6')" 1e-9
}

test_the_summary_flags_boundaries_and_counts_losses() {
    printf 'id,y\na,1\na,5\nb,2\nb,4\nc,3\nc,3\nd,NA\n' >flat.csv
    fammm fit --data flat.csv --model 'y ~ (1 | id)' --rows-used used.tsv >summary.txt 2>notes.txt
    grep -Eq 'var\(id\) +0 +- +on the boundary' summary.txt
    grep -Eq 'var\(residual\) +2\.0000' summary.txt
    expect_text summary.txt 'dropped 1 row, 1 person for missing values (1 in y)'
    expect_text notes.txt 'dropped 1 row'
    expect_equal "$(wc -l <used.tsv)" 7
}

test_shuffling_any_file_changes_no_result() {
    families
    results study.tsv --pedigree study.ped --blups a.tsv >expected.txt
    shuffle study.tsv >mixed.tsv
    shuffle study.ped >mixed.ped
    results mixed.tsv --pedigree mixed.ped --blups b.tsv | diff expected.txt -
    diff <(awk 'NR > 1 { printf "%s %s %.4f\n", $1, $2, $4 }' a.tsv | sort) \
        <(awk 'NR > 1 { printf "%s %s %.4f\n", $1, $2, $4 }' b.tsv | sort)
}

test_saved_forms_and_joined_files_give_the_same_fit() {
    families
    results study.tsv --pedigree study.ped >expected.txt
    { printf '\xef\xbb\xbfOur study;;;;;\r\n' && tr '\t.' ';,' <study.tsv | sed 's/$/\r/'; } >eu.csv
    results eu.csv --pedigree study.ped | diff expected.txt -
    cut -f 1,3,6 study.tsv >trait.tsv
    cut -f 1,3,5 study.tsv >ages.tsv
    { echo '#FID IID SEX' && awk '$3 == 1 { print $2, $1, $4 }' study.tsv; } >people.txt
    results trait.tsv --covariates <(shuffle ages.tsv) --covariates people.txt \
        --pedigree study.ped | diff expected.txt -
    fammm kinship --pedigree study.ped --out pairs.tsv
    results study.tsv --matrix A=pairs.tsv | diff expected.txt -
}

test_people_outside_the_pedigree() {
    families
    grep -v '^p0_' study.ped >short.ped
    expect_failure 1 "'p0_0', 'p0_1'" results study.tsv --pedigree short.ped
    results study.tsv --pedigree short.ped --unmatched drop >dropped.txt
    expect_text dropped.txt 'dropped 12 rows, 4 people, 1 family'
    { cat short.ped && printf 'p0_%s 0 0\n' 0 1 2 3; } >founders.ped
    diff <(results study.tsv --pedigree founders.ped | sed '/^Notes/,$d' | grep .) \
        <(results study.tsv --pedigree short.ped --unmatched unrelated | sed '/^Notes/,$d' | grep .)
}

test_aliased_covariates_are_named_and_dropped() {
    families
    fammm fit --data study.tsv --model 'y ~ age + I(2 * age) + (1 | id)' --json >fit.json
    expect_equal "$(json fit.json '["fixed"][-1]["name"]')" age
    expect_text fit.json 'I(2 * age) was dropped'
}

test_a_fit_that_does_not_converge_fails_and_leaves_no_file() {
    families
    expect_failure 1 '1 iterations; raise --max-iterations' results study.tsv --pedigree study.ped \
        --max-iterations 1 --out fit.txt
    [[ ! -e fit.txt ]]
}

test_no_file_is_replaced_unless_all_can_be_written() {
    [[ -w /dev/full ]] || skip 'no /dev/full'
    printf 'g\ty\na\t1\na\t2\nb\t4\nb\t3\nc\t7\nc\t9\n' >small.tsv
    echo earlier | tee b >s
    for option in --residuals --out; do
        expect_failure 1 'No space' fammm fit --data small.tsv --model 'y ~ (1|g)' --blups b \
            --save s "$option" /dev/full
        expect_equal "$(cat b s | xargs)" 'earlier earlier'
    done
}

test_any_text_stays_text_in_json() {
    printf 'g\ty\na\t1\na\t2\nb"\\\t4\nb"\\\t3\n\xe9\t7\n\xe9\t9\n' >odd.tsv
    fammm fit --data odd.tsv --model 'y ~ g' --json >fit.json
    expect_equal "$(json fit.json '["fixed"][1]["name"]')" "gb\"\\"
    expect_equal "$(json fit.json '["fixed"][2]["name"]')" 'g\xE9'
}

test_kinship_and_twice_kinship_give_one_heritability() {
    local formula='y ~ age + (1 | gr(id, cov = A))'
    fammm simulate --out s --families 20 --variants 0 --seed 1 --model "$formula"
    fammm kinship --pedigree s.pedigree.tsv >twice.tsv
    awk 'NR > 1 { $3 /= 2 } 1' OFS='\t' CONVFMT=%.17g OFMT=%.17g twice.tsv >once.tsv
    for name in once twice; do
        fammm fit --data s.pheno.tsv --matrix A=$name.tsv --model "$formula" --json >$name.json
    done
    expect_near "$(json once.json '["shares"][0]["estimate"]')" \
        "$(json twice.json '["shares"][0]["estimate"]')" 1e-5
    expect_near "$(json once.json '["variance"][0]["estimate"] / 2')" \
        "$(json twice.json '["variance"][0]["estimate"]')" 1e-4
}

test_every_family_takes_slopes_and_unequal_visits() {
    local formula='y ~ time + (1 | gr(id, cov = A)) + (1 + time || id)'
    for family in gaussian binomial poisson; do
        fammm simulate --out s --families 60 --family-size 10 --visits 5 --dropout 0.3 \
            --variants 0 --seed 1 --family $family --model "$formula" --set time=0.3 \
            --set 'var(id.A)=0.5' --set 'var(id,(Intercept))=0.3' --set 'var(id,time)=0.1'
        fammm fit --data s.pheno.tsv --pedigree s.pedigree.tsv --family $family \
            --model "$formula" --json >fit.json
        # Each is within about three standard errors.
        expect_near "$(json fit.json '["fixed"][1]["estimate"]')" 0.3 0.13
        expect_near "$(json fit.json '["variance"][2]["estimate"]')" 0.1 0.1
    done
}

# A matrix over these rows would take 1,150 GB, and a step that cannot fit is refused.
test_a_family_study_needs_no_matrix_of_rows_by_rows() {
    local formula='y ~ (1 | gr(id, cov = A)) + (1 | id)'
    fammm simulate --out s --families 3800 --family-size 5 --visits 20 --variants 0 --seed 1 \
        --model "$formula"
    fammm fit --data s.pheno.tsv --pedigree s.pedigree.tsv --model "$formula" --json \
        --blups blups.tsv >fit.json
    expect_equal "$(json fit.json '["n_obs"]')" 380000
    expect_near "$(json fit.json '["variance"][2]["estimate"]')" 1 0.01
}

test_a_tiny_p_value_is_not_zero() {
    awk 'BEGIN { print "y"; for (i = 0; i < 100; i++) print 100 + i % 2 }' >far.tsv
    fammm fit --data far.tsv --model 'y ~ 1' | grep -Eq '[0-9]e-8[0-9]{5}$'
}

test_bad_usage_and_bad_input_have_their_own_statuses() {
    balanced
    local fit=(fammm fit --data balanced.tsv --model 'y ~ 1')
    expect_failure 2 '--model is required' fammm fit --data balanced.tsv
    expect_failure 2 'NAME=FILE' "${fit[@]}" --matrix k.tsv
    expect_failure 2 'needs --family' "${fit[@]}" --approximation ep
    expect_failure 2 'would replace the data' "${fit[@]}" --rows-used ./balanced.tsv
    expect_failure 2 'would replace' "${fit[@]}" --out new.tsv --residuals ./new.tsv
    expect_failure 1 'var(residual)' "${fit[@]}" --constrain 'var(id) = 1'
    expect_failure 1 'cannot open absent.ped' "${fit[@]}" --pedigree absent.ped
}

run_tests
