lib_sources += files(
  'gene_drop.c',
  'root.c',
  'sampler.c',
  'study.c',
  'study_pedigree.c',
  'study_table.c',
  'study_trait.c',
)
