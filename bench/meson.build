# Each NAME.c times calls within the library, for a job in jobs/.
foreach name : [
  'kinship',
]
  executable(name, name + '.c', dependencies: internal_dep)
endforeach
