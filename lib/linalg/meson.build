lib_sources += files(
  'blas.c',
  'cholmod_calls.c',
  'dense.c',
  'dense_cholesky.c',
  'dense_eigen.c',
  'dense_invert.c',
  'dense_orthogonal.c',
  'dense_small.c',
  'dense_thin.c',
  'dense_tridiagonal.c',
  'matrix.c',
  'matrix_build.c',
  'matrix_dense.c',
  'matrix_sparse.c',
  'matrix_subset.c',
  'single.c',
  'strips.c',
  'supernodal.c',
  'supernodal_inverse.c',
  'supernodal_solve.c',
)

# Distributions name CBLAS and LAPACK differently. Take the first set of packages that links.
candidates = [['blas', 'lapack'], ['cblas', 'blas', 'lapack'], ['openblas'], ['flexiblas']]
if get_option('blas') != '' or get_option('lapack') != ''
  blas_name = get_option('blas') != '' ? get_option('blas') : 'blas'
  candidates = [[blas_name, get_option('lapack') != '' ? get_option('lapack') : blas_name],
                [blas_name, get_option('lapack') != '' ? get_option('lapack') : 'lapack']]
endif
blas_probe = '''#include <cblas.h>
void dpotrf_(void);
int main(void) { void (*volatile f)(void) = (void (*)(void))cblas_dgemm; f(); dpotrf_(); }'''
blas = []
foreach names : candidates
  found = []
  foreach name : names
    package = dependency(name, method: 'pkg-config', required: false, include_type: 'system')
    found += package.found() ? [package] : []
  endforeach
  if found.length() == names.length() and cc.links(blas_probe, dependencies: found,
                                                   name: ' + '.join(names))
    blas = found
    break
  endif
endforeach
if blas.length() == 0
  error('CBLAS and LAPACK were not found. Install OpenBLAS (libopenblas-dev on Debian), or name ' +
        'their pkg-config packages with -Dblas= and -Dlapack=.')
endif
lib_dependencies += blas + [cc.find_library('dl', required: false)]

# SuiteSparse has a pkg-config file only from version 7.2 on.
cholmod = dependency('CHOLMOD', method: 'pkg-config', include_type: 'system',
  required: get_option('cholmod').disabled() ? get_option('cholmod') : false)
config.set('FAMMM_CHOLMOD_HEADER', cholmod.found() ? '<cholmod.h>' : '<suitesparse/cholmod.h>')
if not cholmod.found()
  cholmod = cc.find_library('cholmod', has_headers: 'suitesparse/cholmod.h',
    required: get_option('cholmod'))
endif
config.set10('FAMMM_HAVE_CHOLMOD', cholmod.found())
lib_dependencies += cholmod
