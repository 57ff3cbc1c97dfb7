# The two studies that the library's methods come from. Each checks its own results.
foreach name : ['multilevel', 'lme4qtl']
  test('study_' + name,
    executable('study-' + name, name + '.c', 'cohort.c', dependencies: [fammm_dep, libm]),
    args: '--quick', suite: 'examples', timeout: 600, env: {'OPENBLAS_NUM_THREADS': '1'})
endforeach
