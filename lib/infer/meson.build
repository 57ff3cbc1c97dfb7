lib_sources += files(
  'tests.c',
)
