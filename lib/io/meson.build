lib_sources += files(
  'layout.c',
  'lines.c',
  'rows.c',
  'table.c',
)

zlib = dependency('zlib', required: get_option('zlib'))
config.set10('FAMMM_HAVE_ZLIB', zlib.found())
lib_dependencies += [zlib, dependency('iconv')]
