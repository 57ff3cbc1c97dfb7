lib_sources += files(
  'mixture.c',
  'random.c',
  'tails.c',
)
