// usage: host DATA PEDIGREE FORMULA DOSAGES THREADS
// Fit once, then scan the host's own genotypes from several threads that share the fit. DOSAGES
// has a line of IDs, and then a line for each variant.
#include "fammm.hpp"

#include <algorithm>
#include <cstdio>
#include <format>
#include <fstream>
#include <future>
#include <print>
#include <ranges>
#include <span>
#include <sstream>
#include <string>
#include <vector>

using fammm::call;
using std::out_ptr;

namespace
{

std::vector<std::string> words(const std::string &line)
{
    std::istringstream stream(line);
    return std::views::istream<std::string>(stream) | std::ranges::to<std::vector>();
}

fammm::ids read_ids(const std::string &line)
{
    const std::vector<std::string> names = words(line);
    const auto texts = names | std::views::transform([](auto &name) { return name.c_str(); }) |
                       std::ranges::to<std::vector>();
    fammm::ids ids;
    call(fammm_ids_new, texts.size(), nullptr, texts.data(), out_ptr(ids));
    return ids;
}

fammm::fit fit_model(const char *data, const char *pedigree_file, const char *formula)
{
    fammm::table table;
    fammm::pedigree pedigree;
    fammm::formula_options options;
    fammm::design design;
    fammm::cov cov;
    fammm::fit fit;
    call(fammm_table_read, data, out_ptr(table));
    call(fammm_pedigree_read, pedigree_file, out_ptr(pedigree));
    call(fammm_formula_options_new, out_ptr(options));
    fammm_formula_options_set_pedigree(options.get(), pedigree.get());
    call(fammm_formula_build, table.get(), formula, options.get(), out_ptr(design), out_ptr(cov));
    call(fammm_fit_new, design.get(), cov.get(), nullptr, out_ptr(fit));
    return fit;
}

// One thread's variants, and the text of their results.
struct share {
    std::span<const std::string> lines;
    const fammm_ids *samples;
    std::string results;
};

int give_dosages(size_t variant, fammm_site * /*site*/, double *dosages, void *user)
{
    return fammm::callback([&] {
        const share &mine = *static_cast<share *>(user);
        const std::vector<std::string> cells = words(mine.lines[variant]);
        if (cells.size() != fammm_ids_count(mine.samples))
            throw std::length_error("a variant does not have one dosage for each ID");
        std::ranges::transform(cells, dosages, [](auto &cell) { return std::stod(cell); });
    });
}

int take_result(const fammm_scan_result *result, void *user)
{
    return fammm::callback([&] {
        static_cast<share *>(user)->results +=
            std::format("{:g} {:g} {:g}\n", result->beta, result->standard_error, result->log_p);
    });
}

std::string scan_share(const fammm_fit *fit, share mine)
{
    fammm::genotypes genotypes;
    fammm::scan scan; // declared last, so it is freed before the genotypes that it borrows
    call(fammm_genotypes_from_callback, fammm_ids_count(mine.samples), mine.lines.size(),
         give_dosages, &mine, mine.samples, out_ptr(genotypes));
    call(fammm_scan_new, fit, genotypes.get(), nullptr, out_ptr(scan));
    call(fammm_scan_run, scan.get(), take_result, &mine);
    return std::move(mine.results);
}

void scan_file(const fammm_fit *fit, const std::string &path, size_t threads)
{
    std::ifstream file(path);
    std::string line;
    if (!std::getline(file, line))
        throw std::runtime_error("cannot read " + path);
    const fammm::ids samples = read_ids(line);
    std::vector<std::string> lines;
    while (std::getline(file, line))
        lines.push_back(line);

    std::vector<std::future<std::string>> jobs;
    for (size_t t = 0; t < threads; t++) {
        const size_t first = lines.size() * t / threads, end = lines.size() * (t + 1) / threads;
        jobs.push_back(
            std::async(std::launch::async, scan_share, fit,
                       share{std::span(lines).subspan(first, end - first), samples.get(), {}}));
    }
    for (auto &job : jobs)
        std::print("{}", job.get());
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 6) {
        std::fputs("usage: host DATA PEDIGREE FORMULA DOSAGES THREADS\n", stderr);
        return 2;
    }
    try {
        const fammm::fit fit = fit_model(argv[1], argv[2], argv[3]);
        for (size_t i = 0; i < fammm_fit_count(fit.get(), FAMMM_VARIANCE); i++)
            std::println("{:g}", fammm_fit_get(fit.get(), FAMMM_VARIANCE, i).value);
        scan_file(fit.get(), argv[4], std::clamp(std::stoi(argv[5]), 1, 64));
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "host: %s\n", failure.what());
        return 1;
    }
    return 0;
}
