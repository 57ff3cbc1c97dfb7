public_include = include_directories('.')
install_subdir('fammm', install_dir: get_option('includedir'))
