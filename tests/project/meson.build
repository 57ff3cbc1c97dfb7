test('project_structure', find_program('bash'), args: files('structure.sh'), depends: libfammm,
  suite: 'project', protocol: 'tap', timeout: 600, env: {'FAMMM_LIBRARY': libfammm.full_path()})
