# NAME.c defines `const command NAME_COMMAND`. --help lists them in this order.
commands = [
  'kinship',
  'grm',
  'simulate',
  'fit',
  'test',
  'scan',
]

program_sources = files(
  'common.c',
  'fit_json.c',
  'fit_summary.c',
  'genotype_options.c',
  'help.c',
  'json.c',
  'loco.c',
  'main.c',
  'model.c',
  'null_option.c',
  'options.c',
  'overwrite.c',
  'process.c',
  'report.c',
)
program_dependencies = [jansson, libm, cc.find_library('dl', required: false)]
program_config = configuration_data()

each_command = []
foreach name : commands
  program_sources += files(name + '.c')
  each_command += 'X(@0@)'.format(name.to_upper())
endforeach
program_config.set('FOR_EACH_COMMAND(X)', ' '.join(each_command))
configure_file(output: 'program_config.h', configuration: program_config)

# Linked statically, so that it runs from any prefix, but it sees only the public headers.
program = executable('fammm', program_sources, include_directories: public_include,
  link_with: internal, dependencies: program_dependencies, install: true)
