lib_sources += files(
  'box.c',
  'identify.c',
  'igls.c',
  'lagrangian.c',
  'likelihood.c',
  'ols.c',
  'pair.c',
  'quadratic.c',
  'spread.c',
  'start.c',
  'step.c',
)
