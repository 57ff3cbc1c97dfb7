# Each NAME.c times calls within the library, for a job in jobs/.
foreach name : [
  'backends',
  'kinship',
  'table',
]
  executable(name, name + '.c', dependencies: internal_dep)
endforeach
