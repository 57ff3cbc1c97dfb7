#!/usr/bin/env bash
# fammm plot: formats, what each figure shows, odd inputs and refusals.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

MODEL=(--data s.pheno.tsv --pedigree s.pedigree.tsv --model 'y ~ age + (1|gr(id,cov=A))')

needs_cairo() {
    [[ -x $FAMMM-cairo ]] && return
    expect_failure 1 'this build cannot draw' fammm plot qq --scan scan.tsv
    skip 'built without cairo'
}

simulate() { fammm simulate --out s --families 15 --variants 500 --causal 1 --causal-variance 1; }

# results ROW...: a small scan.tsv.
results() { printf '%s\n' 'chromosome,base_pair_location,marker,p_value' "$@" >scan.tsv; }

# How many dots or runs an SVG has above the line of significance.
hits() { grep -E 'stroke[:=]"?rgb\(83\.5' "$1" | grep -o 'M ' | wc -l; }

png_size() { python3 -c "import struct; print(*struct.unpack('>II', open('$1', 'rb').read()[16:24]))"; }

test_each_scan_figure_in_each_format() {
    needs_cairo
    simulate
    fammm scan "${MODEL[@]}" --genotypes s.bed --out scan.tsv
    for figure in manhattan qq regional; do
        fammm plot $figure --scan scan.tsv --out a.PNG --width 4 --height 3 --dpi 50
        expect_equal "$(png_size a.PNG)" '200 150'
        fammm plot $figure --scan scan.tsv --out a.pdf
        expect_equal "$(head -c 4 a.pdf)" '%PDF'
        fammm plot $figure --scan scan.tsv --out a.svg
        python3 -c 'import xml.dom.minidom as m; m.parse("a.svg")'
        fammm plot $figure --scan scan.tsv | cmp - a.svg
    done
}

test_parts_and_row_order_change_nothing() {
    needs_cairo
    results 1,5,a,0.3 2,70,b,1e-9 1,9,c,NA X,4,d,0.01
    fammm plot manhattan --scan scan.tsv --out whole.svg 2>notes.txt
    expect_text notes.txt 'with a p-value: 3; without: 1'
    results X,4,d,0.01 1,9,c,NA
    mv scan.tsv first.tsv
    results 2,70,b,1e-9 1,5,a,0.3
    fammm plot manhattan --scan first.tsv --scan scan.tsv | cmp - whole.svg
    cat first.tsv scan.tsv | fammm plot manhattan --scan /dev/stdin | cmp - whole.svg
}

test_hits_follow_the_threshold_and_the_region() {
    needs_cairo
    results 1,100,a,1e-400 1,200000,b,1e-9 1,9000000,c,1e-12 2,5,d,1e-4
    while read -r expected words; do
        # shellcheck disable=SC2086
        fammm plot $words --scan scan.tsv --out a.svg
        expect_equal "$(hits a.svg)" "$expected"
    done <<<'3 manhattan
4 manhattan --threshold 0.001
2 manhattan --region chr1:1-300000
2 regional
1 regional --marker c
3 regional --window 1e7'
}

test_text_stays_text() {
    needs_cairo
    results $'1,5,<script>&%s%n\xff\x01,1e-9' "$(printf 'é%.0s' {1..500}),7,b,1e-20"
    fammm plot manhattan --scan scan.tsv --title '</svg><script>' --out a.svg
    python3 -c 'import xml.dom.minidom as m; m.parse("a.svg")'
    expect_equal "$(grep -c script a.svg)" 0
}

test_shares_profiles_and_power() {
    needs_cairo
    simulate
    fammm fit "${MODEL[@]}" --json --out bare.json
    fammm fit "${MODEL[@]}" --json --ci --out fit.json
    fammm plot shares --fit bare.json --out bare.svg
    fammm plot shares --fit fit.json --out fit.svg
    (($(wc -c <fit.svg) > $(wc -c <bare.svg)))
    expect_failure 1 "not the output of 'fammm fit --json'" fammm plot shares --fit s.truth.tsv

    fammm plot profile "${MODEL[@]}" --parameter 'var( id.A )' --parameter id.A --out a.png --dpi 50
    expect_equal "$(png_size a.png)" '300 120'
    expect_failure 1 "no 'h2'; it has var(id.A)" fammm plot profile "${MODEL[@]}" --parameter h2

    printf 'test alpha power\na 0.05 0.9\na 1e-4 0.2\nb 0.05 0.5\n' >power.txt
    expect_failure 1 'two rows for one curve' fammm plot power --table power.txt
    fammm plot power --table power.txt --curve test --out power.svg
    expect_equal "$(hits power.svg)" 2 # of the second curve: its key and its point
}

test_a_failure_leaves_no_file() {
    needs_cairo
    results 1,5,a,NA
    expect_failure 1 'scan.tsv: no variant has a p-value' fammm plot qq --scan scan.tsv --out a.png
    results 1,5,a,0.5
    expect_failure 1 'no variant named z' fammm plot regional --scan scan.tsv --marker z --out a.png
    expect_failure 2 'must end in .png, .svg or .pdf' fammm plot qq --scan scan.tsv --out a.jpg
    expect_failure 2 'pixels are too many' \
        fammm plot qq --scan scan.tsv --width 30 --dpi 1200 --out a.png
    expect_equal "$(find . -name '*a.*')" ''
}

test_usage() {
    expect_failure 2 'FIGURE manhattan|qq' fammm plot --scan scan.tsv
    expect_failure 2 "must be one of manhattan|" fammm plot pie
    expect_failure 2 '--scan FILE is required' fammm plot qq
    expect_failure 2 '--marker does not apply' fammm plot qq --scan scan.tsv --marker a
}

test_the_drawing_executable_is_found_beside_the_program() {
    needs_cairo
    results 1,5,a,0.5
    ln -s "$FAMMM" linked
    ./linked plot qq --scan scan.tsv --out a.svg
    cp "$FAMMM" alone
    ./alone plot --help >/dev/null
    expect_failure 1 'cannot start fammm-cairo' ./alone plot qq --scan scan.tsv
}

run_tests
