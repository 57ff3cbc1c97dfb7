lib_sources += files(
  'aliased.c',
  'design.c',
)
