# Each NAME.c times calls within the library, for a job in jobs/.
foreach name : [
  'backends',
  'fit',
  'genotypes',
  'host',
  'kinship',
  'table',
]
  executable(name, name + '.c', dependencies: internal_dep)
endforeach

# Not a timing: it checks 1,000 fits against the tests' oracle.
if check.found()
  executable('convergence', 'convergence.c', dependencies: support_dep)
endif

# Nor this: it measures the tests' type I error, and the bias of a binary trait's variance.
executable('calibration', 'calibration.c', dependencies: internal_dep)
