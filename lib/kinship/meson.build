lib_sources += files(
  'dominance.c',
  'flow.c',
  'grm.c',
  'grm_tiles.c',
  'inbreeding.c',
  'kinship.c',
  'panel.c',
  'pedigree.c',
  'pedigree_ids.c',
)
