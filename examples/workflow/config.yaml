# Copy this beside your study and edit it. As it stands, it suits `fammm simulate --out study`.
data: study.pheno.tsv
model: "y ~ age + sex + (1 | gr(id, cov = A)) + (1 | hhid)"
pedigree: study.pedigree.tsv
genotypes: [study.bed] # any number of files, in the order of the results

# The rest may be left out. Options are lists of words.
matrices: {} # such as {G: study.grm.bin}
fit_options: [--ml] # the default test needs ML; otherwise every shard refits the null first
scan_options: [] # such as [--test, score, --min-mac, 5]
shards: 10
threads: 1 # for each job
plots: [manhattan, qq]
out: results
fammm: fammm # the program
