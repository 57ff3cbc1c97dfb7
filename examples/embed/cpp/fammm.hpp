// Ownership and errors in the manner of C++. The functions themselves are those of the C API.
#ifndef FAMMM_HPP
#define FAMMM_HPP

#include <concepts>
#include <exception>
#include <fammm/fammm.h>
#include <memory>
#include <stdexcept>
#include <utility>

namespace fammm
{

struct error : std::runtime_error {
    error(fammm_status code, const fammm_error &cause)
        : std::runtime_error(cause.message), status(code)
    {
    }
    fammm_status status;
};

template <auto Free> struct freer {
    template <class T> static void operator()(T *handle)
    {
        Free(handle);
    }
};
template <class T, auto Free> using owner = std::unique_ptr<T, freer<Free>>;

using cov = owner<fammm_cov, fammm_cov_free>;
using design = owner<fammm_design, fammm_design_free>;
using fit = owner<fammm_fit, fammm_fit_free>;
using formula_options = owner<fammm_formula_options, fammm_formula_options_free>;
using genotypes = owner<fammm_genotypes, fammm_genotypes_free>;
using ids = owner<fammm_ids, fammm_ids_free>;
using pedigree = owner<fammm_pedigree, fammm_pedigree_free>;
using scan = owner<fammm_scan, fammm_scan_free>;
using table = owner<fammm_table, fammm_table_free>;

// An exception must not pass through the library. A callback parks it here and cancels the work;
// callbacks run on the caller's thread, so call() finds it again.
inline thread_local std::exception_ptr parked;

int callback(std::invocable auto body) noexcept
{
    try {
        body();
        return 0;
    } catch (...) {
        parked = std::current_exception();
        return 1;
    }
}

// Call a function without its last argument, and throw if it fails. Pass a new handle's owner
// as std::out_ptr(owner).
template <class Function, class... Arguments> void call(Function function, Arguments &&...arguments)
{
    fammm_error cause;
    const fammm_status status = function(std::forward<Arguments>(arguments)..., &cause);
    if (parked)
        std::rethrow_exception(std::exchange(parked, nullptr));
    if (status != FAMMM_OK)
        throw error(status, cause);
}

} // namespace fammm

#endif
