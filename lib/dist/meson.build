lib_sources += files(
  'random.c',
  'tails.c',
)
