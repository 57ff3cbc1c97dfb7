#!/usr/bin/env bash
# The ways to get the library as source. Each builds the last commit afresh, so only CI runs them.
# shellcheck source=tests/embed/common.sh
source "$(dirname "$0")/common.sh"

test_meson_subproject_from_git() {
    cp -r "$root/examples/embed" hosts
    git clone -q --bare "$root" fammm.git
    sed -i "s|^url = .*|url = file://$PWD/fammm.git|" hosts/meson/subprojects/fammm.wrap
    meson setup host hosts/meson --force-fallback-for=fammm -Doptimization=0
    ninja -C host
    expect_arrays_output host/arrays
}

test_tarball_builds_installs_and_runs_the_quickstart() {
    git clone -q "$root" clone
    meson setup clone/build clone
    meson dist -C clone/build --no-tests
    mkdir source
    tar -xf clone/build/meson-dist/fammm-*.tar.xz -C source --strip-components=1
    rm -rf clone
    meson setup source/build source --prefix="$PWD/prefix" -Dtests=disabled
    FAMMM_BUILD=build source/examples/quickstart >quickstart.txt
    expect_text quickstart.txt 'The top hits'
    meson install -C source/build --quiet
    rm -rf source
    use_prefix "$PWD/prefix"
    local flags
    read -ra flags < <(pkg-config --cflags --libs fammm)
    cc "$root/examples/embed/c/arrays.c" "${flags[@]}" -o arrays
    expect_arrays_output ./arrays
}

test_a_minimal_build_links_into_a_wholly_static_program() {
    meson setup minimal "$root" --prefix="$PWD/prefix" -Dauto_features=disabled -Doptimization=0 \
        -Ddefault_library=static
    meson install -C minimal --quiet
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find prefix -name fammm.pc)") \
        pkg-config --static --cflags --libs fammm)
    # Debian's lapack.pc names libgfortran, which may be another compiler's than cc's, and not the
    # libquadmath that it needs.
    flags=("${flags[@]/#-lgfortran/$(gfortran -print-file-name=libgfortran.a)}")
    local quadmath
    quadmath=$(gfortran -print-file-name=libquadmath.a)
    [[ $quadmath != /* ]] || flags+=("$quadmath" -lm)
    cc -static "$root/examples/embed/c/arrays.c" "${flags[@]}" -o arrays
    expect_arrays_output ./arrays
}

run_tests
