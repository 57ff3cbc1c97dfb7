# The hosts load the installed libraries, which a sanitizer's build cannot serve.
if get_option('b_sanitize') == 'none' and get_option('default_library') == 'both'
  test('embed_hosts', find_program('bash'), args: files('hosts.sh'), suite: 'embed',
    protocol: 'tap', timeout: 600, env: {'FAMMM_BUILD': meson.project_build_root()})
endif
