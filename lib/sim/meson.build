lib_sources += files(
  'root.c',
  'sampler.c',
)
