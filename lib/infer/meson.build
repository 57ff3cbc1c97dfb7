lib_sources += files(
  'adjust.c',
  'bootstrap.c',
  'compare.c',
  'exact.c',
  'hypothesis.c',
  'nest_covariances.c',
  'nest_means.c',
  'profile.c',
  'refit.c',
  'tests.c',
  'wald.c',
)
