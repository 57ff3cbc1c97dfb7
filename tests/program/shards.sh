#!/usr/bin/env bash
# Saved fits and shards: however a scan is split up, its rows are the same.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/program/study.sh
source "$(dirname "$0")/study.sh"

# expect_shards_agree SCAN_OPTION...
expect_shards_agree() {
    local i
    fammm scan "$@" --genotypes s.bed --threads 2 >whole.tsv
    for i in 1 2 3; do
        fammm scan "$@" --genotypes s.bed --threads 1 --shard $i/3 | tail -n +$((1 + (i > 1)))
    done >joined.tsv
    expect_equal "$(wc -l <whole.tsv)" "$(($(wc -l <s.bim) + 1))"
    cmp whole.tsv joined.tsv
}

test_shards_together_are_the_whole_scan() {
    simulate --variants 401
    fammm fit "${MODEL[@]}" --save null.fit
    expect_shards_agree --null null.fit
    expect_shards_agree --null null.fit --test score
    expect_shards_agree --null null.fit --test wald --interact sex
    expect_shards_agree "${MODEL[@]}" --condition "$(awk 'NR == 400 { print $2 }' s.bim)"
}

test_shards_agree_on_the_other_back_ends() {
    fammm simulate --out s --families 30 --variants 301 --missing-rate 0.02
    local model=(--data s.pheno.tsv --pedigree s.pedigree.tsv --model 'y ~ age + (1|gr(id, cov = A))')
    expect_shards_agree "${model[@]}" --backend spectral
    fammm fit "${model[@]}" --backend sparse >/dev/null || skip "there is no sparse back end"
    expect_shards_agree "${model[@]}" --backend sparse
}

test_a_saved_fit_scans_like_its_model() {
    simulate --variants 100
    fammm fit "${MODEL[@]}" --save reml.fit --interact time >saving.txt
    fammm fit "${MODEL[@]}" | cmp - saving.txt
    fammm fit "${MODEL[@]}" --ml --save ml.fit
    local options
    for options in 'score' 'wald' 'wald --interact sex' 'score --interact time'; do
        read -ra options <<<"--genotypes s.bed --test $options"
        fammm scan "${MODEL[@]}" "${options[@]}" >direct.tsv
        fammm scan --null reml.fit "${options[@]}" | cmp - direct.tsv
    done
    fammm scan "${MODEL[@]}" --genotypes s.bed >direct.tsv
    fammm scan --null ml.fit --genotypes s.bed | cmp - direct.tsv
    fammm scan --null reml.fit --genotypes s.bed >refitted.tsv
    expect_near "$(paste direct.tsv refitted.tsv |
        awk 'NR > 1 { sum += ($12 - $26) ^ 2 } END { printf "%.12f", sum }')" 0 1e-6
}

test_a_saved_reml_fit_is_refitted_for_ml() {
    simulate --variants 20
    fammm fit "${MODEL[@]}" --family-id fam --save reml.fit
    local options=(--genotypes s.bed --test score --ml --family-id fam)
    fammm scan "${MODEL[@]}" "${options[@]}" >direct.tsv
    fammm scan --null reml.fit "${options[@]}" >refitted.tsv
    expect_near "$(paste direct.tsv refitted.tsv |
        awk 'NR > 1 { sum += ($12 - $26) ^ 2 } END { printf "%.12f", sum }')" 0 1e-8
    expect_failure 1 'fit --interact time' fammm scan --null reml.fit "${options[@]}" --interact time
}

test_a_saved_binary_trait_scans_like_its_model() {
    simulate --variants 100 --family binomial
    fammm fit "${MODEL[@]}" --family binomial --save null.fit
    expect_shards_agree --null null.fit
    fammm scan "${MODEL[@]}" --family binomial --genotypes s.bed | cmp - whole.tsv
}

test_a_saved_fit_knows_its_people() {
    simulate --variants 20
    local model=(--data subjects.tsv --model 'y ~ (1 | subject)')
    sed '1s/^id/subject/' s.pheno.tsv >subjects.tsv
    fammm scan "${model[@]}" --id subject --genotypes s.bed --test score >direct.tsv
    fammm fit "${model[@]}" --save unnamed.fit
    fammm fit "${model[@]}" --id subject --save named.fit
    fammm scan --null named.fit --genotypes s.bed --test score | cmp - direct.tsv
    fammm scan --null unnamed.fit --id subject --genotypes s.bed --test score | cmp - direct.tsv
    expect_failure 1 '--id' fammm scan --null unnamed.fit --genotypes s.bed
    expect_failure 1 "'other'" fammm scan --null named.fit --id other --genotypes s.bed
    expect_failure 1 'time' fammm scan --null named.fit --interact time --genotypes s.bed
}

test_misuse_is_refused() {
    simulate --variants 20
    fammm fit "${MODEL[@]}" --save null.fit
    local scan=(fammm scan --null null.fit --genotypes s.bed) shard
    for shard in 0/3 4/3 3 1/0 -1/2 1/2/3 a/b; do
        expect_failure 2 'I from 1 to N' "${scan[@]}" --shard $shard
    done
    expect_failure 2 'region' "${scan[@]}" --region 1:9-1
    expect_failure 2 '--weights cannot go with --null' "${scan[@]}" --weights age
    expect_failure 2 '--interact needs --save' fammm fit "${MODEL[@]}" --interact age
    expect_failure 1 'not a saved fit' fammm scan --null s.bim --genotypes s.bed
}

run_tests
