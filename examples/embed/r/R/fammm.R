# 100000 must not become "1e+05", or it would match nobody.
as_id <- function(x) {
  if (!is.double(x)) return(enc2utf8(as.character(x)))
  ifelse(is.na(x), NA_character_, sprintf("%.15g", x))
}

# What the C side takes: doubles, UTF-8 text, or a factor.
as_column <- function(x, name) {
  if (is.list(x) || NCOL(x) != 1) stop("the column '", name, "' is not a vector", call. = FALSE)
  if (is.factor(x)) return(structure(x, levels = enc2utf8(levels(x))))
  if (is.character(x) || is.logical(x)) as_id(x) else as.double(x)
}

choice <- function(value, choices) match(match.arg(value, choices), choices) - 1L

fammm_fit <- function(formula, data, pedigree = NULL, family = "gaussian", method = "default") {
  formula <- stats::as.formula(formula)
  data <- as.data.frame(data)
  data <- data[names(data) %in% c(all.vars(formula), "id", "IID")]
  if (!is.null(pedigree)) {
    pedigree <- as.data.frame(pedigree)
    if (is.null(pedigree[["mztwin"]])) pedigree$mztwin <- rep("0", nrow(pedigree))
    pedigree <- lapply(pedigree[c("id", "father", "mother", "mztwin")], as_id)
  }
  fit <- .Call(fit_model, enc2utf8(deparse1(formula)), nrow(data), enc2utf8(names(data)),
               Map(as_column, data, names(data)), pedigree,
               choice(family, c("gaussian", "binomial", "poisson")),
               choice(method, c("default", "REML", "ML", "Laplace", "EP")))
  for (part in c("fixed", "variance", "shares"))
    fit[[part]] <- data.frame(fit[[part]], row.names = "name")
  if (!fit$converged) warning("the fit has not converged", call. = FALSE)
  structure(fit, class = "fammm_fit")
}

fammm_scan <- function(fit, dosages, samples = rownames(dosages), test = "default", threads = 1) {
  stopifnot(inherits(fit, "fammm_fit"), is.raw(fit$saved), is.matrix(dosages),
            is.numeric(dosages), length(samples) == nrow(dosages), threads >= 1)
  if (!is.double(dosages)) storage.mode(dosages) <- "double"
  scan <- .Call(scan_dosages, fit$saved, dosages, as_id(samples),
                choice(test, c("default", "lrt", "wald", "score")), as.integer(threads))
  for (note in scan$notes) message(note)
  markers <- if (is.null(colnames(dosages))) seq_len(ncol(dosages)) else colnames(dosages)
  data.frame(marker = markers, scan[c("beta", "standard_error", "log_p")])
}

print.fammm_fit <- function(x, ...) {
  print(x[c("loglik", "fixed", "variance", "shares")], ...)
  writeLines(x$notes)
  invisible(x)
}
