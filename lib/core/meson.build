lib_sources += files(
  'alloc.c',
  'cell.c',
  'error.c',
  'ids.c',
  'notes.c',
  'number.c',
  'parallel.c',
)
