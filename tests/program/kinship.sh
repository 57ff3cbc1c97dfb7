#!/usr/bin/env bash
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"

# The last is the son of a father and his daughter.
write_pedigree() { printf '%s\n' 'f dad 0 0 1 -9' 'f girl dad mum 2 -9' 'f boy dad girl 1 -9' >p.fam; }
entry() { awk -v a="$1" -v b="$2" '($1 == a && $2 == b) || ($1 == b && $2 == a) { print $3 }'; }

test_matrices_and_inbreeding() {
    write_pedigree
    expect_equal "$(fammm kinship --pedigree p.fam | entry boy dad)" 0.75
    expect_equal "$(fammm kinship --pedigree p.fam --kind X | entry dad dad)" 2
    expect_equal "$(fammm kinship --pedigree p.fam --inbreeding | grep boy)" $'boy\t0.25'
    expect_failure 1 "'boy' is inbred" fammm kinship --pedigree p.fam --kind D
    expect_failure 2 'exclude each other' fammm kinship --pedigree p.fam --kind D --inbreeding
    expect_failure 2 'either --pedigree or --matrix' fammm kinship
    expect_failure 2 'would replace the pedigree' fammm kinship --pedigree p.fam --out ./p.fam
}

test_parents_without_a_row_are_named() {
    write_pedigree
    fammm kinship --pedigree p.fam >a.tsv 2>log.txt
    expect_text log.txt "p.fam: 1 parent has no row, and is taken as a founder: 'mum'"
    echo 'f mum 0 0 2 -9' >>p.fam
    fammm kinship --pedigree p.fam >a.tsv 2>log.txt
    expect_equal "$(<log.txt)" ''
}

test_no_file_is_written_that_its_name_would_misread() {
    write_pedigree
    for name in a.rel a.rel.bin a.grm.bin.gz phi2.gz; do
        expect_failure 1 'the format that its name stands for' \
            fammm kinship --pedigree p.fam --out "$name"
    done
    expect_failure 1 'name a .gz' fammm kinship --pedigree p.fam --out a.tsv.zst
    expect_equal "$(find . -name 'a.*' -o -name 'phi2*')" ''
}

test_matrices_may_be_compressed() {
    write_pedigree
    fammm kinship --pedigree p.fam >a.tsv
    fammm kinship --pedigree p.fam --out a.grm.sp.gz 2>log.txt || expect_text log.txt 'lacks zlib'
    [[ -e a.grm.sp.gz ]] || skip "$(<log.txt)"
    fammm kinship --matrix a.grm.sp.gz | cmp - a.tsv
    # A Zstandard frame of one raw block, which holds 6 bytes.
    printf '\x28\xb5\x2f\xfd\x20\x06\x31\0\0%s\n' '0 0 2' >one.grm.sp.zst
    echo f a >one.grm.id
    fammm kinship --matrix one.grm.sp.zst >one.tsv 2>log.txt || expect_text log.txt 'lacks zstd'
    [[ -s log.txt ]] || expect_text one.tsv $'a\ta\t2'
}

test_formats_convert_without_loss_when_ids_repeat() {
    write_pedigree
    sed 's/^f/g/' p.fam | cat p.fam - >both.fam
    fammm kinship --pedigree both.fam >direct.tsv
    expect_text direct.tsv $'boy\tboy\t1.25\tg\tg'
    for name in a.tsv a.grm.bin a.grm.sp; do
        fammm kinship --pedigree both.fam --out "$name"
        fammm kinship --matrix "$name" | cmp - direct.tsv
    done
}

fit_loglik() { fammm fit --data s.pheno.tsv --json "$@" >fit.json && json fit.json '["loglik"]'; }
shuffled() { head -n 1 "$1" && tail -n +2 "$1" | sort -k 3,3r -k 2,2r; }

# Twins make A singular, and every third person, parents among them, has no phenotype.
test_a_fit_is_the_same_from_a_pedigree_and_its_matrix_in_any_order() {
    fammm simulate --out s --families 10 --twin-rate 0.2 --variants 0
    awk 'NR % 3' s.pheno.tsv >fewer.tsv && mv fewer.tsv s.pheno.tsv
    fammm kinship --pedigree s.pedigree.tsv >a.tsv
    shuffled s.pedigree.tsv >pedigree.tsv
    shuffled a.tsv >k.tsv
    local model='y ~ age + (1|gr(id,cov=A))' expected
    expected=$(fit_loglik --model "$model" --pedigree s.pedigree.tsv)
    expect_near "$(fit_loglik --model "$model" --pedigree pedigree.tsv)" "$expected" 1e-7
    expect_near "$(fit_loglik --model "$model" --matrix A=k.tsv)" "$expected" 1e-7
}

# The column id only numbers the rows, so it is the pedigree that shows whose IDs repeat.
test_a_column_is_keyed_by_family_in_every_term() {
    awk 'BEGIN {
        print "id fam who y" >"s.pheno.tsv"
        for (f = 1; f <= 12; f++)
            for (p = 1; p <= 4; p++) {
                print f, p, (p > 2 ? "1 2" : "0 0"), 2 - p % 2, -9 >"s.fam"
                for (v = 0; v < 2; v++)
                    print ++row, f, p, sin(f) + sin(f * p * 7) + sin(row * row) / 2 >"s.pheno.tsv"
            }
    }'
    local model=(--model 'y ~ (1|who) + (1|gr(who,cov=A))' --pedigree s.fam --family-id fam)
    expect_near "$(fit_loglik "${model[@]}")" "$(fit_loglik "${model[@]}" --id who)" 1e-8
}

test_pairs_that_king_could_not_estimate() {
    printf '%s\n' '#IID1 IID2 KINSHIP' 'a b 0.25' 'c d 0.25' 'e f 0.1' 'x a -inf' 'x c nan' >k.kin0
    printf '%s\n' 'id y' 'a 1' 'b 1.8' 'c 4' 'd 3' 'e 2.5' 'f 0.3' >s.pheno.tsv
    local model=(--model 'y ~ (1|gr(id,cov=K))') without
    without=$(fit_loglik "${model[@]}" --matrix K=k.kin0)
    expect_text fit.json 'no estimate for (2) are not among those analysed'
    echo 'x 2' >>s.pheno.tsv
    expect_failure 1 "2 pairs of those analysed, such as 'x' and 'a'" \
        fammm fit --data s.pheno.tsv "${model[@]}" --matrix K=k.kin0
    expect_equal "$(fit_loglik "${model[@]}" --matrix K=k.kin0 --unmatched drop)" "$without"
    sed 's/-inf/0/; s/nan/0/' k.kin0 >zeros.kin0
    expect_equal "$(fit_loglik "${model[@]}" --matrix K=k.kin0 --unmatched unrelated)" \
        "$(fit_loglik "${model[@]}" --matrix K=zeros.kin0)"
    fammm kinship --matrix k.kin0 >k.tsv 2>log.txt
    expect_text log.txt 'written as unrelated: 2'
}

# Taking 0.5 off the diagonal makes A indefinite, but only moves variance into the residual.
test_an_indefinite_matrix_is_used_as_given() {
    fammm simulate --out s --families 10 --variants 0 --model 'y ~ (1|gr(id,cov=A))'
    fammm kinship --pedigree s.pedigree.tsv | awk -v OFS='\t' '$1 == $2 { $3 -= 0.5 } 1' >k.tsv
    local formula='y ~ (1|gr(id,cov=A))'
    expect_near "$(fit_loglik --model "$formula" --matrix A=k.tsv)" \
        "$(fit_loglik --model "$formula" --pedigree s.pedigree.tsv)" 1e-6
}

run_tests
