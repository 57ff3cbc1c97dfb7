# NAME.c defines `const command NAME_COMMAND`. --help lists them in this order.
commands = [
  'kinship',
  'grm',
  'simulate',
  'fit',
  'test',
  'scan',
  'sets',
  'plot',
]

program_sources = files(
  'common.c',
  'fit_json.c',
  'fit_summary.c',
  'genotype_options.c',
  'grm_options.c',
  'help.c',
  'json.c',
  'loco.c',
  'main.c',
  'model.c',
  'names.c',
  'null_option.c',
  'options.c',
  'overwrite.c',
  'printing.c',
  'process.c',
  'relatedness.c',
  'report.c',
  'variant_options.c',
  'wording.c',
)
program_dependencies = [jansson, libm, cc.find_library('dl', required: false)]
program_config = configuration_data()

each_command = []
foreach name : commands
  program_sources += files(name + '.c')
  each_command += 'X(@0@)'.format(name.to_upper())
endforeach
program_config.set('FOR_EACH_COMMAND(X)', ' '.join(each_command))
cairo = dependency('cairo', version: '>=1.16', required: get_option('cairo'))
program_config.set10('HAVE_CAIRO', cairo.found())
configure_file(output: 'program_config.h', configuration: program_config)

# Linked statically, so that it runs from any prefix, but it sees only the public headers.
program_core = static_library('program', program_sources, include_directories: public_include,
  dependencies: program_dependencies)
program_dep = declare_dependency(link_whole: program_core, link_with: internal,
  include_directories: public_include, dependencies: program_dependencies)

# The same program with cairo, to which `fammm plot` hands over (plot.h).
program_helpers = []
if cairo.found()
  program_helpers += executable('fammm-cairo', files(
      'figures/axes.c',
      'figures/canvas.c',
      'figures/figures.c',
      'figures/manhattan.c',
      'figures/power.c',
      'figures/profile.c',
      'figures/qq.c',
      'figures/scans.c',
      'figures/shares.c',
      'figures/text.c',
    ),
    dependencies: [program_dep, cairo], install: true)
endif
program = executable('fammm', 'plot_elsewhere.c', dependencies: program_dep,
  link_depends: program_helpers, install: true)
install_man('../../doc/fammm.1')
