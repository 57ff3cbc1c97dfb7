lib_sources += files(
  'skat.c',
)
