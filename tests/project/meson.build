test('project_structure', find_program('bash'), args: files('structure.sh'), depends: libfammm,
  suite: 'project', protocol: 'tap', timeout: 600, env: {'FAMMM_LIBRARY': libfammm.full_path()})

python = find_program('python3', required: false)
if python.found() and get_option('default_library') != 'static'
  test('project_arguments', python, args: [files('arguments.py'), libfammm.full_path()],
    depends: libfammm, suite: 'project', protocol: 'tap', timeout: 600,
    env: {'OPENBLAS_NUM_THREADS': '1'})
endif
