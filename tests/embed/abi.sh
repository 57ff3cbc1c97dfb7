#!/usr/bin/env bash
# lib/abi refuses each kind of incompatible change, and lets additions pass.
# shellcheck source=tests/program/harness.sh
source "$(dirname "$0")/../program/harness.sh"

# check_edit HEADER SED-SCRIPT: check a copy of the interface with that header edited.
check_edit() {
    mkdir -p lib tests/project
    cp -r "$root/include" .
    cp "$root"/lib/{abi,fammm.abi,fammm.map,meson.build,refresh-exports} lib
    cp "$root/tests/project/public-symbols" tests/project
    sed -zEi "$2" "include/fammm/$1"
    ! cmp -s {.,"$root"}"/include/fammm/$1" || fail "the edit no longer applies to $1"
    lib/refresh-exports
    lib/abi check >&2
}

test_a_new_function_passes() {
    check_edit fit.h 's/FAMMM_END_DECLS/FAMMM_API int fammm_fit_novelty(const fammm_fit *fit);\n&/'
}

test_a_new_enumerator_passes() { check_edit fit.h 's/FAMMM_METHOD_EP = 4/&, FAMMM_METHOD_NEW = 99/'; }

test_a_removed_function_fails() {
    expect_failure 12 fammm_fit_converged check_edit fit.h \
        's/FAMMM_API bool fammm_fit_converged[^;]*;//'
}

test_a_changed_parameter_fails() {
    expect_failure 4 fammm_ids_id check_edit ids.h 's/(fammm_ids_id\([^,]*,) size_t/\1 int/'
}

test_a_renumbered_enumerator_fails() {
    expect_failure 4 FAMMM_METHOD_EP check_edit fit.h 's/FAMMM_METHOD_EP = 4/FAMMM_METHOD_EP = 99/'
}

test_a_larger_structure_of_the_hosts_fails() {
    expect_failure 4 fammm_site check_edit genotypes.h 's/\} fammm_site;/double novelty;\n&/'
}

test_a_field_inside_a_result_fails() {
    expect_failure 4 fammm_scan_result check_edit scan.h 's/    size_t trait;/double novelty;\n&/'
}

test_a_changed_field_of_a_result_fails() {
    expect_failure 4 fammm_scan_result check_edit scan.h 's/    double log_p;/float log_p;/'
}

test_the_description_shows_no_machine_and_no_insides() {
    expect_equal "$(grep -E "path='/|name='fammm_(fit|design|cov)' size-in-bits" "$root/lib/fammm.abi")" ''
}

run_tests
