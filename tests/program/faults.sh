#!/usr/bin/env bash
# Whatever goes wrong, the status says so and an earlier result survives.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/program/study.sh
source "$(dirname "$0")/study.sh"

SCAN=(scan --null null.fit --genotypes s.bed --test score)

prepare() {
    simulate --variants "$1"
    fammm fit "${MODEL[@]}" --save null.fit
    mkdir out
    echo earlier >out/result
}

expect_earlier_result() {
    expect_equal "$(ls -A out)" result
    expect_equal "$(<out/result)" earlier
}

with_one_block_of_room() (
    ulimit -f 1
    fammm "$@"
)

test_no_room_keeps_the_earlier_result() {
    prepare 3000
    local run=(expect_failure 1 'File too large' with_one_block_of_room)
    "${run[@]}" "${SCAN[@]}" --out out/result
    "${run[@]}" fit "${MODEL[@]}" --json --out out/result
    "${run[@]}" fit "${MODEL[@]}" --save out/result
    "${run[@]}" fit "${MODEL[@]}" --blups out/result
    "${run[@]}" kinship --pedigree s.pedigree.tsv --out out/result
    "${run[@]}" grm --genotypes s.bed --out out/result
    "${run[@]}" grm --genotypes s.bed --out out/result.grm.bin
    "${run[@]}" simulate --out out/result
    expect_earlier_result
}

to_full_device() { fammm "$@" >/dev/full; }

test_a_full_standard_output_is_a_failure() {
    [[ -w /dev/full ]] || skip 'there is no /dev/full'
    prepare 10
    local run=(expect_failure 1 'No space left' to_full_device)
    "${run[@]}" "${SCAN[@]}"
    "${run[@]}" fit "${MODEL[@]}"
    "${run[@]}" test "${MODEL[@]}" --null-model 'y ~ age + sex + (1 | id)'
    "${run[@]}" kinship --pedigree s.pedigree.tsv
}

into_head() { fammm "$@" | head -n 1; }

test_a_closed_pipe_is_a_failure() {
    prepare 20000
    expect_failure 1 'Broken pipe' into_head "${SCAN[@]}" --threads 2
}

test_damaged_input_keeps_the_earlier_result() {
    prepare 3000
    sed -i '2900s/\t0\t/\t0\tx/' s.bim
    expect_failure 1 's.bim, line 2900' fammm "${SCAN[@]}" --threads 2 --out out/result
    truncate -s -33 s.bed
    expect_failure 1 'truncated' fammm "${SCAN[@]}" --shard 1/9 --out out/result
    simulate --variants 10
    printf 'x' | dd of=null.fit bs=1 seek=5 conv=notrunc status=none
    expect_failure 1 'not a saved fit' fammm "${SCAN[@]}" --out out/result
    expect_earlier_result
}

test_a_signal_keeps_the_earlier_result() {
    prepare 100000
    local signal status
    for signal in INT TERM; do
        : >log.txt
        "$FAMMM" scan --null null.fit --genotypes s.bed --tolerance 0 --out out/result 2>log.txt &
        until grep -q samples log.txt; do
            kill -0 $!
            sleep 0.05
        done
        sleep 0.2
        kill -$signal $!
        status=0
        wait $! || status=$?
        expect_equal $status $((128 + $(kill -l $signal)))
        expect_earlier_result
    done
}

run_tests
