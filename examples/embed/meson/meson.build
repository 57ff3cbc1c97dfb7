project('host', 'c', default_options: ['buildtype=release', 'c_std=c2x'])

# An installed libfammm if there is one, and otherwise that of subprojects/fammm.wrap.
fammm = dependency('fammm', version: '>=0.1', default_options: ['default_library=static'])
executable('arrays', '../c/arrays.c', dependencies: fammm)
