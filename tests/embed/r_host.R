# Print the R package's numbers for the study in this folder, and check how it fails.
library(fammm)
data <- read.delim("study.pheno.tsv")
pedigree <- read.delim("study.pedigree.tsv")
dosages <- t(read.table("dosages.txt", header = TRUE, check.names = FALSE))
formula <- commandArgs(TRUE)[1]

saveRDS(fammm_fit(formula, data, pedigree), "fit.rds")
fit <- readRDS("fit.rds")
scan <- fammm_scan(fit, dosages, threads = 2)
writeLines(format(c(fit$variance$estimate, t(scan[-1])), digits = 10, trim = TRUE))

# The manual's example.
local({
  source(commandArgs(TRUE)[2], local = TRUE)
  stopifnot(nrow(scan) == ncol(dosages), "id.A" %in% rownames(fit$shares))
})

# A factor keeps R's order of levels, also where its labels are numbers.
data$visit <- factor(data$visit, levels = 2:1)
plain <- fammm_fit(y ~ visit + age, data)$fixed
stopifnot(all.equal(setNames(plain$estimate, rownames(plain)), coef(lm(y ~ visit + age, data))))

fails <- function(call, words) stopifnot(grepl(words, tryCatch(call, error = conditionMessage)))
fail_twice <- function() {
  fails(fammm_fit(y ~ age + sex + (1 | gr(id, cov = K)), data, pedigree), "no matrix K")
  fails(fammm_scan(fit, dosages[, 1:2] - 9), "dosage -")
}

# A leak of the table alone would add 20 kB each time.
resident_kb <- function() {
  gc()
  as.numeric(gsub("\\D", "", grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)))
}
for (i in 1:300) fail_twice()
before <- resident_kb()
for (i in 1:300) fail_twice()
stopifnot(resident_kb() - before < 3000)

# An interrupt that is pending when the library first reports progress.
many <- dosages[, rep(seq_len(ncol(dosages)), 100)]
ids <- rownames(many)
outcome <- tryCatch(
  finished <- .Call(fammm:::scan_dosages, fit$saved, many + 0, ids, 0L,
                    1L + tools::pskill(Sys.getpid(), tools::SIGINT)),
  interrupt = function(condition) "interrupted"
)
stopifnot(identical(outcome, "interrupted"), !exists("finished"))
stopifnot(identical(fammm_scan(fit, dosages), scan))
