#!/usr/bin/env bash
# One study in every format, as plink2 and bcftools write them, gives one scan.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/program/study.sh
source "$(dirname "$0")/study.sh"

plink() { plink2 --silent --threads 1 --memory 640 "$@"; }

# scan FILE [OPTION]...
scan() {
    fammm scan --null null.fit --genotypes "$@" 2>log.txt && return
    ! grep -q 'this build lacks' log.txt || skip "$(<log.txt)"
    fail "$(<log.txt)"
}

test_every_format_gives_the_same_scan() {
    need plink2 && need bcftools
    simulate --variants 300
    fammm fit "${MODEL[@]}" --ml --save null.fit
    scan s.bed >expected.tsv
    expect_text log.txt 'reading hard calls'
    plink --bfile s --make-pgen vzs --out p
    plink --bfile s --export bgen-1.1 ref-first --out b1
    plink --bfile s --export bgen-1.2 bits=8 ref-first --out b2
    plink --bfile s --export bgen-1.3 bits=11 ref-first --out b3
    plink --bfile s --export vcf id-paste=iid --out v
    plink --bfile s --export vcf bgz vcf-dosage=DS-force id-paste=iid --out ds
    bcftools view -Ob -o v.bcf v.vcf
    bcftools view -Ou -o bare.bcf v.vcf
    gzip -k v.vcf
    local file i
    for file in p.pgen b1.bgen b2.bgen b3.bgen v.vcf v.vcf.gz v.bcf bare.bcf ds.vcf.gz; do
        scan $file >got.tsv
        cmp got.tsv expected.tsv
        for i in 1 2 3; do
            scan $file --shard $i/3 >share.tsv
            expect_near "$(wc -l <share.tsv)" 100 30
            tail -n +$((1 + (i > 1))) share.tsv
        done >got.tsv
        cmp got.tsv expected.tsv
    done
    expect_text log.txt 'reading dosages (DS'

    plink --bfile s --chr 1-9 --make-pgen --out first
    bcftools view -t "$(seq -s , 10 22)" -s "$(cut -f 2 s.fam | tac | paste -sd ,)" -o rest.vcf v.vcf
    scan first.pgen --genotypes rest.vcf >got.tsv
    cmp got.tsv expected.tsv
}

test_a_vcf_from_plink_is_matched_by_family_and_id() {
    need plink2
    simulate --variants 20
    plink --bfile s --export vcf --out v
    fammm fit "${MODEL[@]}" --family-id fam --ml --save null.fit
    scan s.bed >expected.tsv
    scan v.vcf >got.tsv
    cmp got.tsv expected.tsv
    expect_failure 1 'give --family-id' fammm scan "${MODEL[@]}" --genotypes v.vcf
}

test_shards_of_vcf_round_like_a_whole_bed_on_the_spectral_solver() {
    need plink2
    fammm simulate --out s --families 30 --variants 300
    fammm fit --data s.pheno.tsv --pedigree s.pedigree.tsv --model 'y ~ (1 | gr(id, cov = A))' \
        --backend spectral --ml --save null.fit
    plink --bfile s --export vcf id-paste=iid --out v
    scan s.bed >expected.tsv
    scan v.vcf --shard 1/2 >got.tsv
    scan v.vcf --shard 2/2 >second.tsv
    tail -n +2 second.tsv | cat got.tsv - | cmp - expected.tsv
}

# expect_pgen_equals_vcf KIND SAMPLES VARIANTS [PLINK_MODIFIER]
expect_pgen_equals_vcf() {
    python3 "$(dirname "$FAMMM_TEST_DATA")/program/make_vcf.py" "$1" "$2" "$3" 1 >a.vcf
    plink --vcf a.vcf "${@:4}" --make-pgen --out a
    awk 'NR == 1 { print "id y" } NR > 1 { print $1, sin(NR * NR) }' a.psam >pheno.txt
    fammm fit --data pheno.txt --model 'y ~ 1' --save null.fit
    scan a.vcf --test score >expected.tsv
    scan a.pgen --test score --shard 1/2 >got.tsv
    scan a.pgen --test score --shard 2/2 >second.tsv
    tail -n +2 second.tsv | cat got.tsv - | cmp - expected.tsv
}

test_every_coding_of_pgen_equals_its_source() {
    need plink2
    expect_pgen_equals_vcf calls 1200 120
    expect_pgen_equals_vcf multiallelic 256 150
    expect_pgen_equals_vcf dosages 700 120 dosage=DS
}

test_a_pgen_of_several_index_blocks_equals_its_bed() {
    need plink2
    plink --dummy 20 140000 0.1 acgt scalar-pheno --seed 1 --make-bed --out a
    plink --bfile a --make-pgen --out a
    awk 'BEGIN { print "id y" } { print $2, $6 }' a.fam >pheno.txt
    fammm fit --data pheno.txt --model 'y ~ 1' --save null.fit
    scan a.bed --test score --shard 4/4 >expected.tsv
    scan a.pgen --test score --shard 4/4 >got.tsv
    cmp got.tsv expected.tsv
}

test_males_on_x_agree_across_formats_in_both_codings() {
    need plink2
    simulate --variants 20
    fammm fit "${MODEL[@]}" --save null.fit
    sed -i 's/^[0-9]*/X/' s.bim
    plink --bfile s --set-hh-missing --make-bed --out x
    plink --bfile x --export bgen-1.2 ref-first --out x
    plink --bfile x --export vcf vcf-dosage=DS-force id-paste=iid --out x
    local coding file
    for coding in 2 1; do
        scan x.bed --male-coding 0/$coding >$coding.tsv
        expect_text log.txt "coded 0/$coding"
        for file in x.bgen x.vcf; do
            scan $file --male-coding 0/$coding >got.tsv
            cmp got.tsv $coding.tsv
        done
    done
    ! cmp -s 1.tsv 2.tsv || fail 'the coding changes nothing'
    plink --bfile x --nonfounders --freq --out x
    expect_near "$(awk 'NR == 2 { print $7 }' 1.tsv)" "$(awk 'NR == 2 { print $5 }' x.afreq)" 1e-6
}

test_long_alleles_and_large_positions_are_kept() {
    simulate --variants 2
    fammm fit "${MODEL[@]}" --save null.fit
    local allele
    allele=$(printf 'ACGT%.0s' {1..50000})
    printf '1 a 0 1e+08 %s A\n1 b 0 12345678901 T %s\n' "$allele" "$allele" >s.bim
    scan s.bed >got.tsv
    expect_equal "$(tail -n +2 got.tsv | cut -f 2-4)" \
        "$(printf '100000000\t%s\tA\n12345678901\tT\t%s' "$allele" "$allele")"
}

run_tests
