\name{fammm_fit}
\alias{fammm_fit}
\alias{fammm_scan}
\title{Fit a Family Model and Scan Genotypes}
\description{Calls libfammm. Both functions can be interrupted.}
\usage{
fammm_fit(formula, data, pedigree = NULL, family = "gaussian", method = "default")
fammm_scan(fit, dosages, samples = rownames(dosages), test = "default", threads = 1)
}
\arguments{
  \item{formula}{A model in libfammm's language, such as \code{y ~ age + (1|gr(id, cov = A))}.}
  \item{data}{A data frame. For a scan, its column \code{id} names the people.}
  \item{pedigree}{A data frame of \code{id}, \code{father}, \code{mother} and optionally
    \code{mztwin}.}
  \item{family}{\code{"gaussian"}, \code{"binomial"} or \code{"poisson"}.}
  \item{method}{\code{"default"}, \code{"REML"}, \code{"ML"}, \code{"Laplace"} or \code{"EP"}.}
  \item{fit}{A result of \code{fammm_fit}.}
  \item{dosages}{A matrix with a row for each sample and a column for each variant.}
  \item{samples}{The rows' IDs.}
  \item{test}{\code{"default"}, \code{"lrt"}, \code{"wald"} or \code{"score"}.}
  \item{threads}{The number of threads.}
}
\value{
  A fit is a plain list, which \code{saveRDS} keeps whole: \code{fixed}, \code{variance},
  \code{shares}, \code{loglik}, \code{converged}, \code{notes} and \code{saved}. A scan is a data
  frame of \code{marker}, \code{beta}, \code{standard_error} and the natural logarithm \code{log_p}.
}
