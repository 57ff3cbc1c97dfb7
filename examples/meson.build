jansson = dependency('jansson', required: get_option('program'))
if jansson.found()
  subdir('fammm')
endif

# Each NAME.c is a complete host of the shared library, and runs as a test: it must exit with 0.
foreach name : [
  'ascertainment',
  'linkage',
  'z_and_lrt',
  'embed/c/arrays',
  'trio',
  'scan_arrays',
  'gls_solve',
  'igls_steps',
]
  host = executable(name.underscorify(), name + '.c', dependencies: [fammm_dep, libm])
  test('example_' + name.underscorify(), host,
    suite: 'examples', env: {'OPENBLAS_NUM_THREADS': '1'})
endforeach

# This one needs files, so tests/embed/hosts.sh runs it.
executable('from_files', 'from_files.c', dependencies: fammm_dep)

subdir('studies')
