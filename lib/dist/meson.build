lib_sources += files(
  'cauchy.c',
  'mixture.c',
  'random.c',
  'tails.c',
)
