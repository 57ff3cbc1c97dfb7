libm = cc.find_library('m', required: false)
threads = dependency('threads')

# Each folder adds to these. A folder includes only the folders before it.
lib_sources = []
lib_dependencies = [libm, threads]
config = configuration_data()
config.set_quoted('FAMMM_VERSION', meson.project_version())
foreach folder : ['core', 'linalg', 'dist', 'kinship', 'model', 'gls', 'varcomp', 'fit', 'sim',
                  'infer', 'scan', 'io']
  subdir(folder)
endforeach
configure_file(output: 'fammm_config.h', configuration: config)

private_include = include_directories('.')
version_script = '-Wl,--version-script=' + meson.current_source_dir() / 'fammm.map'

# Compiled once: the installed libraries export the public API, and the tests reach the rest.
internal = static_library('fammm-internal', lib_sources, pic: true,
  include_directories: [public_include, private_include], dependencies: lib_dependencies,
  gnu_symbol_visibility: 'hidden')
libfammm = library('fammm', objects: internal.extract_all_objects(recursive: false),
  dependencies: lib_dependencies, version: meson.project_version(), soversion: 0, install: true,
  link_depends: 'fammm.map', link_args: host_machine.system() == 'linux' ? [version_script] : [])

fammm_dep = declare_dependency(link_with: libfammm, include_directories: public_include)
internal_dep = declare_dependency(link_with: internal, dependencies: lib_dependencies,
  include_directories: [public_include, private_include])
meson.override_dependency('fammm', fammm_dep)
import('pkgconfig').generate(libfammm, name: 'fammm',
  description: 'Mixed models for family studies')
