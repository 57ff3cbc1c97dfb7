lib_sources += files(
  'maximise.c',
  'options.c',
  'secant.c',
)
