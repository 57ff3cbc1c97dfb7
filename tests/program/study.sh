# shellcheck shell=bash
# A small simulated study, s.*, and its model, for the tests that source this.
# shellcheck disable=SC2034
MODEL=(--data s.pheno.tsv --pedigree s.pedigree.tsv
    --model 'y ~ age + sex + (1 | gr(id, cov = A)) + (1 | id)')

# simulate [OPTION]...
simulate() {
    fammm simulate --out s --families 12 --family-size 11 --visits 2 --dropout 0.2 \
        --missing-rate 0.02 --min-frequency 0.005 --causal 2 --causal-variance 0.5 "$@"
}

need() { type -P "$1" >/dev/null || skip "$1 is not installed"; }
