#!/usr/bin/env bash
# The Snakemake workflow, on its local executor.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/program/study.sh
source "$(dirname "$0")/study.sh"

workflow() {
    snakemake --snakefile "$root/examples/workflow/Snakefile" --configfile config.yaml --cores 1 \
        --keep-going --rerun-incomplete
}

test_the_workflow_resumes_after_a_killed_job() {
    need snakemake
    fammm simulate --out study --families 10 --family-size 10 --variants 200
    # A column's name must reach the program as it stands.
    local age="a{g}e's \$(touch ran)" plots=''
    local model="y ~ \`$age\` + (1 | gr(id, cov = A))"
    sed -i "1s/age/$age/" study.pheno.tsv
    [[ ! -x $FAMMM-cairo ]] || plots='manhattan, qq'
    cat >logged <<'END'
#!/usr/bin/env bash
echo "$*" >>calls.txt
[[ $* != *'--shard 2/3'* || -e killed ]] || { touch killed && kill -KILL $$; }
exec "$FAMMM" "$@"
END
    chmod +x logged
    sed -e "s/^model:.*/model: \"$model\"/; s/^shards:.*/shards: 3/; s/^out:.*/out: my results/" \
        -e "s/^plots:.*/plots: [$plots]/; s|^fammm:.*|fammm: ./logged|" \
        "$root/examples/workflow/config.yaml" >config.yaml

    expect_failure 1 'Error in rule scan' workflow
    [[ ! -e 'my results/scan.tsv' ]] || fail 'a shard is missing, yet there is a result'
    rm calls.txt
    workflow
    expect_equal "$(grep -o -e '^fit' -e '--shard [0-9/]*' calls.txt)" '--shard 2/3'
    fammm scan --data study.pheno.tsv --pedigree study.pedigree.tsv --model "$model" \
        --genotypes study.bed | cmp - 'my results/scan.tsv'
    [[ -z $plots || (-s 'my results/manhattan.png' && -s 'my results/qq.png') ]]
    [[ ! -e ran ]]
}

run_tests
