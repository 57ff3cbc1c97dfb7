# c2x is C23, by the name that Meson knows before 1.4.
project('fammm', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0',
  default_options: ['buildtype=release', 'c_std=c2x', 'warning_level=2', 'default_library=both'])

cc = meson.get_compiler('c')
if not cc.version().version_compare({'gcc': '>=16', 'clang': '>=22'}.get(cc.get_id(), '>=0'))
  error('libfammm needs GCC 16 or Clang 22, but the compiler is @0@ @1@. Name another with CC=.'
        .format(cc.get_id(), cc.version()))
endif
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wvla',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef', '-Wwrite-strings',
    '-Wpointer-arith', '-fno-math-errno', '-ffp-contract=fast', '-fopenmp-simd'),
  language: 'c')
if cc.get_id() == 'clang'
  add_project_arguments('-Wno-pass-failed', language: 'c') # `omp simd` is only a hint
endif

subdir('include')
subdir('lib')
if meson.is_subproject()
  subdir_done() # a host wants the library alone
endif
subdir('examples')
subdir('tests')
if get_option('bench')
  subdir('bench')
endif
