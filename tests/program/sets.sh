#!/usr/bin/env bash
# fammm sets, and binary traits through the program.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

model=(--data s.pheno.tsv --pedigree s.pedigree.tsv --family binomial
    --model 'y ~ age + (1 | gr(id, cov = A))')

# Variants 1 to 5 and 6 to 10 as two sets, in markers.tsv.
make_study() {
    fammm simulate --out s --seed 3 --variants 20 --chromosomes 1 --family binomial \
        --model 'y ~ age + (1 | gr(id, cov = A))' 2>/dev/null
    awk 'BEGIN { print "set\tmarker" } NR <= 10 { print (NR <= 5 ? "a" : "b") "\t" $2 }' s.bim >markers.tsv
    sets --sets markers.tsv >expected.tsv
}

sets() { fammm sets "${model[@]}" --genotypes s.bed "$@" 2>notes.txt; }

test_every_spelling_of_the_sets_gives_one_result() {
    make_study
    expect_equal "$(head -n 1 expected.tsv | cut -f 1-6 | tr '\t' ' ')" \
        'set n_variants p_burden p_skat p_skato p_acat'
    expect_equal "$(tail -n +2 expected.tsv | cut -f 1,2,12 | xargs)" 'a 5 ok b 5 ok'
    tail -n +2 markers.tsv >bare.txt
    awk 'NR == 1 { print "\"SNP\",\"Gene\"\r"; next } { print $2 "," $1 "\r" }' markers.tsv >quoted.csv
    cat markers.tsv bare.txt >repeated.tsv
    awk 'NR <= 10 { print "chr" $1 "\t" $4 - 1 "\t" $4 "\t" (NR <= 5 ? "a" : "b") "\t0\t+" }' s.bim >exons.bed
    (printf '# made by hand\nbrowser position chr1:1-100\ntrack name="my genes" useScore=1\n' && cat exons.bed) >track.bed
    (printf '#chrom\tchromStart\tchromEnd\tname\tscore\tstrand\n' && cat exons.bed) >header.bed
    for file in bare.txt quoted.csv repeated.tsv exons.bed track.bed header.bed; do
        sets --sets $file --threads 2 | cmp - expected.tsv || fail "$file: $(<notes.txt)"
    done
    fammm fit "${model[@]}" --save null.fit >/dev/null 2>&1
    fammm sets --null null.fit --genotypes s.bed --sets markers.tsv 2>/dev/null | cmp - expected.tsv
}

test_bed_intervals_leave_out_their_start() {
    make_study
    local first third
    first=$(awk 'NR == 1 { print $4 }' s.bim) third=$(awk 'NR == 3 { print $4 }' s.bim)
    printf '1\t%s\t%s\n' "$first" "$third" >plain.bed
    expect_equal "$(sets --sets plain.bed | tail -n +2 | cut -f 1,2 | xargs)" "1:$((first + 1))-$third 2"
    expect_equal "$(sets --window 1000000000 --step 1000000000 | tail -n +2 | cut -f 1,2 | xargs)" '1:1-1000000000 20'
}

test_lost_markers_are_counted_and_named() {
    make_study
    printf 'a\tlost1\nc\tlost2\nc\tlost3\n' >>markers.tsv
    sets --sets markers.tsv >got.tsv
    expect_text notes.txt "3 of the sets' 13 markers were not found in s.bed: lost1, lost2, lost3"
    expect_equal "$(tail -n 1 got.tsv | xargs)" 'c 0 NA NA NA NA NA NA 0 2 lost2,lost3 markers_not_found'
    cmp <(head -n 3 got.tsv | cut -f 1-8) <(cut -f 1-8 expected.tsv)
}

test_shards_share_out_whole_sets() {
    make_study
    awk 'NR % 3 == 0 { print "c\t" $2 } END { print "d\tlost" }' s.bim >>markers.tsv
    local options=(--sets markers.tsv --window 30000000) count i
    sets "${options[@]}" >whole.tsv
    for count in 2 15; do
        for ((i = 1; i <= count; i++)); do
            sets "${options[@]}" --shard $i/$count | tail -n +$((1 + (i > 1)))
        done | cmp - whole.tsv
    done
    expect_equal "$(sets --sets markers.tsv --shard 2/2 | cut -f 1 | xargs)" 'set c d'
}

test_bad_sets_are_refused() {
    make_study
    local run=(fammm sets "${model[@]}" --genotypes s.bed --out out.tsv)
    printf 'set\tmarker\tweight\na\tx\t1\na\ty\theavy\n' >word.tsv
    expect_failure 1 'word.tsv, line 3' "${run[@]}" --sets word.tsv
    printf 'set\tmarker\tweight\na\tx\t1\na\tx\t2\n' >twice.tsv
    expect_failure 1 "line 3: set 'a' has marker 'x' twice" "${run[@]}" --sets twice.tsv
    printf '1\t500\t100\n' >backwards.bed
    expect_failure 1 'ends before it starts' "${run[@]}" --sets backwards.bed
    expect_failure 1 "need the columns 'set' and 'marker'" "${run[@]}" --sets s.pheno.tsv
    expect_failure 1 s.bed "${run[@]}" --sets s.bed
    expect_failure 2 '--sets or --window' "${run[@]}"
    [[ ! -e out.tsv ]] || fail 'a failed run left its output'
}

test_inference_works_for_a_binary_trait() {
    make_study
    fammm fit "${model[@]}" --json --ci --blups blups.tsv >fit.json 2>notes.txt
    expect_text notes.txt 'latent (logit) scale'
    expect_text blups.tsv id.A
    local upper
    upper=$(json fit.json '["variance"][0]["ci"][1]')
    fammm test "${model[@]}" --null-constrain "var(id.A) = $upper" --json >test.json 2>/dev/null
    expect_near "$(json test.json '["statistic"]')" 3.841 0.01
}

# Laplace's likelihood peaks near a variance of 2, dips a little, and then climbs without end.
test_a_misleading_local_maximum_is_refused() {
    local formula='y ~ 1 + (1 | gr(id, cov = A))' variance
    local fit=(fammm fit --data s.pheno.tsv --pedigree s.pedigree.tsv --family binomial --model "$formula")
    fammm simulate --out s --seed 8 --families 40 --family-size 6 --variants 0 --family binomial \
        --model "$formula" --set 'var(id.A) = 4' --set '(Intercept) = -2' 2>/dev/null
    for variance in 0.5 6 2 90; do
        "${fit[@]}" --approximation laplace --constrain "var(id.A) = $variance" --json >fit.json 2>/dev/null
        json fit.json '["loglik"]'
    done | sort -cg
    expect_failure 1 'the variance of id.A runs away' "${fit[@]}" --approximation laplace
    "${fit[@]}" >ep.txt 2>&1
}

run_tests
