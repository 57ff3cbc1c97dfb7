subdir('project')
if jansson.found()
  subdir('program')
  subdir('embed')
endif

check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

support = static_library('support', files(
    'support/climb.c',
    'support/discrete.c',
    'support/failing_allocator.c',
    'support/formula_case.c',
    'support/kinds.c',
    'support/main.c',
    'support/oracle.c',
    'support/solver_check.c',
    'support/people.c',
    'support/study.c',
    'support/study_fit.c',
    'support/study_model.c',
    'support/scanning.c',
    'support/scratch.c',
    'support/genotype_files.c',
  ),
  dependencies: [check, internal_dep])
support_dep = declare_dependency(link_with: support, dependencies: [check, internal_dep],
  include_directories: '.',
  link_args: ['-Wl,--wrap=calloc', '-Wl,--wrap=malloc', '-Wl,--wrap=realloc',
              '-Wl,--wrap=posix_memalign'])

# One program for each file; each defines add_tests().
foreach name : [
  'core/ids',
  'core/join',
  'core/number',
  'io/tables',
  'model/design',
  'model/formula_fixed',
  'model/formula_random',
  'model/formula_rows',
  'model/kernels',
  'fit/modules',
  'fit/refusals',
  'varcomp/step',
  'core/memory',
  'linalg/supernodal',
  'kinship/grm',
  'kinship/matrices',
  'kinship/pedigree',
  'sim/study',
  'linalg/matrix',
  'io/pedigrees',
  'io/matrices',
  'core/print',
  'io/output',
  'io/genotype_cases',
  'io/genotype_formats',
  'io/genotype_shards',
  'io/host_genotypes',
  'io/saved_fits',
  'dist/mixture',
  'dist/random',
  'dist/tails',
  'fit/glmm',
  'fit/glmm_failures',
  'fit/quadrature',
  'scan/dense',
  'scan/promise',
  'scan/small',
  'scan/saddlepoint',
  'scan/sets',
  'scan/overview',
  'scan/threads',
  'scan/variants',
  'scan/skat',
  'fit/boundaries',
  'fit/predictions',
  'fit/property',
  'infer/compare',
  'infer/intervals',
  'infer/wald',
  'oracle/self_check',
  'sim/sampler',
  'gls/blocks',
  'scan/rounding',
  'scan/crossing',
  'scan/eigenbasis',
  'fit/pilot',
  'gls/choose',
  'gls/sparse',
  'linalg/dense',
  'linalg/single',
]
  test(name.underscorify(),
    executable(name.underscorify(), name + '.c', dependencies: support_dep),
    suite: name.split('/')[0], timeout: 600,
    env: {'OPENBLAS_NUM_THREADS': '1', 'FAMMM_TEST_DATA': meson.current_source_dir() / 'data'})
endforeach

# Run by CI on a folder of other programs' files, when there is one.
executable('check-formats', 'io/check_formats.c', dependencies: internal_dep)
subdir('fuzz')

localedef = find_program('localedef', required: false)
if localedef.found() and import('fs').exists('/usr/share/i18n/locales/tr_TR')
  turkish = custom_target('turkish', output: 'turkish-test',
    command: [localedef, '-i', 'tr_TR', '-f', 'ISO-8859-9', '@OUTPUT@'])
  test('io_locale', executable('io_locale', 'io/locale.c', dependencies: support_dep),
    depends: turkish, suite: 'io', env: {'LOCPATH': meson.current_build_dir()})
endif
