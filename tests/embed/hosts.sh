#!/usr/bin/env bash
# The hosts of examples/embed, built outside the checkout against an installed library, and
# compared with the installed command. FAMMM_BUILD is a finished build.
# shellcheck source=tests/embed/common.sh
source "$(dirname "$0")/common.sh"
build=$(realpath "${FAMMM_BUILD:-$root/build}")
FORMULA='y ~ age + sex + (1|gr(id,cov=A)) + (1|id)'

# Install, and then move the files, so that nothing can depend on where they were meant to be.
install_here() {
    DESTDIR=$PWD/staged meson install -C "$build" --no-rebuild --quiet
    local description
    description=$(find staged -name fammm.pc)
    sed -i "s|^prefix=.*|prefix=$PWD/prefix|" "$description"
    mv "$(dirname "$(dirname "$(find staged -path '*/include/fammm')")")" prefix
    [[ -x prefix/bin/fammm ]] || skip 'the program is not built'
    use_prefix "$PWD/prefix"
    cp -r "$root/examples/embed" hosts
}

# A study, its dosages as text, and the command's numbers in ./expected.
make_study() {
    fammm simulate --out study --families 8 --visits 2 --variants 40 --causal 1 --model "$FORMULA"
    python3 "$root/tests/embed/dosages.py" study >dosages.txt
    command_numbers variance study.bed --data study.pheno.tsv --pedigree study.pedigree.tsv \
        --model "$FORMULA" >expected
}

test_the_installation_names_no_build_folder() {
    install_here
    expect_equal "$(readelf -d prefix/bin/* "$(find prefix -type f -name 'libfammm.so*')" | grep PATH)" ''
    expect_equal "$(grep -F "$root" "$PKG_CONFIG_PATH/fammm.pc")" ''
    expect_equal "$(env -u LD_LIBRARY_PATH "$FAMMM" --version)" "fammm $(pkg-config --modversion fammm)"
}

test_c_from_arrays() {
    install_here
    local flags
    read -ra flags < <(pkg-config --cflags --libs fammm)
    cc -Wall -Wextra -Werror hosts/c/arrays.c "${flags[@]}" -o arrays
    expect_text <(readelf -d arrays) '[libfammm.so.0]'
    expect_arrays_output ./arrays
}

test_c_from_files() {
    install_here
    make_study
    local flags
    read -ra flags < <(pkg-config --cflags --libs fammm)
    cc -Wall -Wextra -Werror "$root/examples/from_files.c" "${flags[@]}" -o from_files
    ./from_files study.pheno.tsv study.pedigree.tsv study.bed "$FORMULA" >got
    fammm scan --data study.pheno.tsv --pedigree study.pedigree.tsv --model "$FORMULA" \
        --genotypes study.bed --out scan.tsv
    expect_text got 'id.A 0.'
    expect_near "$(tail -1 got | cut -d ' ' -f 2)" "$(tail -1 scan.tsv | cut -f 5)" 1e-3
    expect_failure 1 'cannot open absent' ./from_files absent study.pedigree.tsv study.bed y~1
}

# The manual's fragment, which leaves out the declarations and the checks of its statuses.
test_c_in_the_manual() {
    install_here
    local flags
    read -ra flags < <(pkg-config --cflags --libs fammm)
    cc -w -x c - "${flags[@]}" -o fragment <<EOF
#include <fammm/fammm.h>
int main(void)
{
    fammm_study *study; fammm_genotypes *genotypes; fammm_error err = {""}; uint64_t seed = 1;
    $(fenced "$root/doc/simulation.md" c)
    return err.message[0] || !fammm_table_inspect(table).rows || !genotypes;
}
EOF
    ./fragment
}

test_c_linked_statically() {
    install_here
    local flags
    read -ra flags < <(pkg-config --static --cflags --libs fammm | sed 's/-lfammm/-l:libfammm.a/')
    cc hosts/c/arrays.c "${flags[@]}" -o arrays
    rm "$PKG_CONFIG_PATH"/../libfammm.so*
    expect_arrays_output ./arrays
}

test_the_archive_cannot_clash_with_a_hosts_names() {
    install_here
    expect_equal "$(nm -g --defined-only "$PKG_CONFIG_PATH/../libfammm.a" | awk 'NF == 3' |
        grep -iv ' fammm_')" ''
}

test_cpp_through_cmake_on_several_threads() {
    need cmake 4.4
    install_here
    make_study
    PKG_CONFIG_PATH='' cmake -S hosts/cpp -B cpp -DCMAKE_PREFIX_PATH="$PWD/prefix" \
        -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror'
    cmake --build cpp
    local host=(cpp/host study.pheno.tsv study.pedigree.tsv)
    "${host[@]}" "$FORMULA" dosages.txt 4 >got
    expect_numbers got expected
    "${host[@]}" "$FORMULA" dosages.txt 1 | cmp - got
    expect_failure 1 height "${host[@]}" 'y ~ height' dosages.txt 4
    echo '0 1' >>dosages.txt
    expect_failure 1 'one dosage for each ID' "${host[@]}" "$FORMULA" dosages.txt 4
}

test_python() {
    install_here
    make_study
    PYTHONPATH=hosts/python python3 "$root/tests/embed/python_host.py" "$FORMULA" \
        "$(fenced "$root/doc/embedding.md" python)" >got
    expect_numbers got expected
}

test_r() {
    need Rscript
    install_here
    make_study
    mkdir library
    fenced "$root/doc/embedding.md" r >manual.R
    R CMD INSTALL --library=library --no-byte-compile hosts/r
    R_LIBS=library env -u LD_LIBRARY_PATH Rscript "$root/tests/embed/r_host.R" "$FORMULA" manual.R >got
    expect_numbers got expected
}

run_tests
