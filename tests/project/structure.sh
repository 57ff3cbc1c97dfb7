#!/usr/bin/env bash
# The project's own rules: exports, self-contained headers and layering.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/../program/harness.sh"

test_exported_symbols_equal_the_headers() {
    [[ ${FAMMM_LIBRARY:=$root/build/lib/libfammm.so} == *.so* ]] || skip 'no ELF shared library'
    nm -D --defined-only "$FAMMM_LIBRARY" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' |
        sort >exported
    "$root/tests/project/public-symbols" | diff - exported
}

# The test above fails for a name that the version script lacks; this one for a name left over.
test_version_script_names_only_declared_functions() {
    "$root/tests/project/public-symbols" >declared
    grep -oE 'fammm_[a-z0-9_]+' "$root/lib/fammm.map" >listed
    while read -r name; do
        grep -qx "$name" declared || fail "lib/fammm.map lists $name, which no header declares"
    done <listed
}

test_each_header_compiles_alone_as_c_and_cpp() {
    local flags=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror -I"$root/include")
    for header in "$root"/include/fammm/*.h; do
        echo "#include <fammm/${header##*/}>" >alone.c
        cc -std=c99 -Wstrict-prototypes "${flags[@]}" alone.c
        c++ -std=c++11 "${flags[@]}" -x c++ alone.c
    done
}

test_the_umbrella_includes_every_header() {
    cc -M -I"$root/include" "$root/include/fammm/fammm.h" >included
    for header in "$root"/include/fammm/*.h; do
        expect_text included "fammm/${header##*/}"
    done
}

test_the_c_reference_is_current() { "$root/doc/make-c-api" --check; }

test_no_folder_includes_a_later_one() {
    local allowed='' folder
    for folder in core linalg dist kinship model gls varcomp fit sim infer scan io; do
        allowed+=${allowed:+|}$folder
        expect_equal "$(grep -rE '^ *# *include "[a-z.]+/' "$root/lib/$folder" |
            grep -vE "include \"($allowed)/")" ''
    done
    expect_equal "$(find "$root/lib" -mindepth 1 -maxdepth 1 -type d | grep -vE "/($allowed)$")" ''
}

test_only_linalg_calls_numerical_libraries() {
    expect_equal "$(grep -rlE 'include <.*(blas|lapack|cholmod).*>|\bcblas_[a-z]+\(' "$root/lib" |
        grep -v /lib/linalg/)" ''
}

# The option that forces a back end is only passed on, reported and saved.
test_no_statistic_knows_a_back_end() {
    expect_equal "$(grep -rE --include='*.[ch]' \
        'include "gls/(backend|blocks|nested|sparse|spectral)|= FAMMM_BACKEND_|plan->(ops|backend)' \
        "$root/lib" | grep -vE '/lib/(gls/|fit/result.c)')" ''
    expect_equal "$(grep -rlE 'FAMMM_BACKEND_(BLOCKS|SPECTRAL|SPARSE)' \
        "$root"/lib/{varcomp,sim,infer,scan})" ''
}

test_no_two_types_share_a_name() {
    expect_equal "$(grep -rhoE '^(typedef )?(struct|enum|union) fammm_\w+ \{' \
        "$root/lib" "$root/include" | awk '{ print $(NF - 1) }' | sort | uniq -d)" ''
}

test_no_library_message_names_an_option_of_the_program() {
    expect_equal "$(grep -rE --include='*.c' '^[^"]*"([^"]*[ (`])?--[a-z]' "$root/lib" |
        grep -v plink)" ''
}

test_the_library_says_each_phrase_that_the_program_rewords() {
    cat "$root"/lib/*/*.c "$root"/lib/*/*/*.c | tr -d '\n' | sed -E 's/" +"//g' >messages
    grep -oP '^ +\{"\K[^"]+' "$root/examples/fammm/wording.c" >phrases
    while read -r phrase; do expect_text messages "$phrase"; done <phrases
}

test_examples_use_only_public_headers() {
    expect_equal "$(grep -rE --include='*.[ch]' 'include "[a-z.]+/' "$root/examples")" ''
}

run_tests
