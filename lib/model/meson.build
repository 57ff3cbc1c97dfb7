lib_sources += files(
  'design.c',
)
