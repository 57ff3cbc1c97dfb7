lib_sources += files(
  'alloc.c',
  'error.c',
  'ids.c',
  'notes.c',
  'parallel.c',
)
