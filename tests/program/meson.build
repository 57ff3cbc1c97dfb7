# Each NAME.sh tests the program through harness.sh.
foreach name : [
  'grm',
  'inference',
  'kinship',
  'manual',
  'plot',
  'simulate',
  'usage',
  'workflow',
  'faults',
  'formats',
  'sets',
  'scan',
  'shards',
  'fit',
]
  test('program_' + name, find_program('bash'), args: files(name + '.sh'), depends: program,
    suite: 'program', protocol: 'tap', timeout: 600,
    env: {'FAMMM': program.full_path(), 'FAMMM_TEST_DATA': meson.current_source_dir() / '../data'})
endforeach
