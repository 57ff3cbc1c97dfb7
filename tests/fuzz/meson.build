# With -Dfuzz=true these are libFuzzer programs (see ./run); otherwise they replay files.
fuzzing = get_option('fuzz')
fuzz_support = static_library('fuzz-support', 'inputs.c', 'study.c', fuzzing ? [] : 'replay.c',
  dependencies: internal_dep)

foreach name : ['constraint', 'formula', 'genotypes', 'matrix', 'overview', 'pedigree', 'saved_fit',
                'table']
  target = executable(name, name + '.c', link_with: fuzz_support, dependencies: internal_dep,
    link_args: fuzzing ? ['-fsanitize=fuzzer'] : [])
  test('fuzz_' + name, find_program('bash'), args: [files('replay'), name, target], suite: 'fuzz',
    env: {'OPENBLAS_NUM_THREADS': '1'})
endforeach
