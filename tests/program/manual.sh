#!/usr/bin/env bash
# The manual's commands, run as written on a small study that has the files they name.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

make_files() {
    fammm simulate --out study --families 12 --visits 3 --variants 400 --chromosomes 3 --causal 1 \
        --min-frequency 0.005 --model 'y ~ age + (1|gr(id,cov=A)) + (1|id)'
    awk -F '\t' -v OFS='\t' 'NR == 1 { print $0, "case", "count", "proband", "bmi"; next }
        { print $0, (NR * 7 % 10 < 3 + ($NF > 0)), NR * 5 % 4 + ($NF > 0), !seen[$2]++, $NF + NR % 3 }' \
        study.pheno.tsv | tee pheno.tsv >visits.tsv
    awk -F '\t' 'NR == 1 || $4 == 1' pheno.tsv >people.tsv
    awk 'NR == 1 { print "IID PC1" } NR > 1 { print $1, sin(NR) }' people.tsv >pcs.txt
    awk 'NR == 1 { print "id,visit,ldl" } NR > 1 { print $1 "," $4 "," cos(NR) }' pheno.tsv >bloods.csv
    awk 'NR == 1 { print "set marker" } NR <= 40 { print "gene" int(NR / 10), $2 }' study.bim >genes.tsv
    printf '1\t0\t500000\tgene1\n2\t0\t500000\tgene2\n' >genes.bed
    printf 'FID1\tID1\tFID2\tID2\tKinship\nf1\tp1\tf2\tp2\t0.25\n' >king.kin0
    printf 'alpha\tpower\n0.01\t0.3\n0.05\t0.6\n' >power.tsv
    fammm grm --genotypes study.bed --region 1 --threshold 0.2 --out locus.tsv
}

# run_script: the commands on standard input, of which there must be some.
run_script() {
    cat >script.sh
    expect_text script.sh 'fammm '
    if grep -q 'fammm plot' script.sh && { fammm plot qq --scan none 2>&1 || true; } | grep -q 'cannot draw'; then
        skip 'built without cairo'
    fi
    make_files
    PATH=$(dirname "$FAMMM"):$PATH bash -euxo pipefail script.sh
}

for page in "$root"/README.md "$root"/doc/*.md; do
    name=$(basename "$page" .md | tr -- -A-Z _a-z)
    if [[ $(fenced "$page" sh) == *'fammm '* ]]; then
        eval "test_$name() { fenced ${page@Q} sh | run_script; }"
    fi
done

test_migrating() {
    # shellcheck disable=SC2016
    grep -oE '`fammm [^`]+`' "$root/doc/migrating.md" | tr -d '`' |
        sed 's/\\|/|/g; s/ DATA / --data pheno.tsv --pedigree study.fam /' | run_script
}

# The examples in --help, apart from those with placeholders.
test_command() {
    {
        echo "fammm scan --data pheno.tsv --model 'y ~ (1|id)' --genotypes study.bed --out scan.tsv"
        echo "fammm fit --data pheno.tsv --model 'y ~ (1|id)' --json --out fit.json"
        grep '^    ' "$root/doc/command.md" | grep -vE 'FILE|FIGURE|PREFIX|rs123'
    } | run_script
}

test_the_command_page_and_the_man_page_are_current() { "$root/doc/make-command" "$FAMMM" --check; }

test_links_lead_somewhere() {
    local page target
    for page in "$root"/README.md "$root"/doc/*.md; do
        while read -r target; do
            [[ -e $(dirname "$page")/$target ]] || fail "$page links to $target"
        done < <(grep -oE '\]\([a-zA-Z.][^):#]*[)#]' "$page" | sed 's/^](//; s/.$//')
    done
}

run_tests
