foreach feature, package : {'zlib': 'zlib', 'libdeflate': 'libdeflate', 'zstd': 'libzstd',
                            'htslib': 'htslib'}
  found = dependency(package, required: get_option(feature))
  config.set10('FAMMM_HAVE_' + feature.to_upper(), found.found())
  lib_dependencies += found
endforeach

lib_sources += files(
  'bed.c',
  'bed_writer.c',
  'bgen.c',
  'bgen_block.c',
  'bgen_search.c',
  'binary.c',
  'crc.c',
  'destination.c',
  'fit_write.c',
  'genotype_files.c',
  'inflate.c',
  'layout.c',
  'lines.c',
  'matrix_gcta.c',
  'matrix_pairs.c',
  'matrix_read.c',
  'matrix_solar.c',
  'matrix_square.c',
  'matrix_write.c',
  'output.c',
  'overview_read.c',
  'path.c',
  'pedigree_read.c',
  'pedigree_write.c',
  'pgen.c',
  'pgen_record.c',
  'rows.c',
  'samples.c',
  'saved_fit_intake.c',
  'saved_fit_matrix.c',
  'saved_fit_model.c',
  'saved_fit_read.c',
  'saved_fit_write.c',
  'scan_write.c',
  'set_results.c',
  'sets.c',
  'study_write.c',
  'table.c',
  'table_write.c',
  'variant_list.c',
  'zstd_stream.c',
)

lib_dependencies += dependency('iconv')
if config.get('FAMMM_HAVE_HTSLIB') == 1
  lib_sources += files('bcf_search.c', 'vcf.c', 'vcf_record.c', 'vcf_stream.c')
endif
