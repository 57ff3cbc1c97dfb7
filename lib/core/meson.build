lib_sources += files(
  'alloc.c',
  'cell.c',
  'column.c',
  'error.c',
  'ids.c',
  'limits.c',
  'memory.c',
  'notes.c',
  'number.c',
  'parallel.c',
  'table.c',
  'print.c',
)
