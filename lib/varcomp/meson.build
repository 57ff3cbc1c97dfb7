lib_sources += files(
  'box.c',
  'identify.c',
  'lagrangian.c',
  'ols.c',
  'pair.c',
  'quadratic.c',
  'start.c',
  'step.c',
)
