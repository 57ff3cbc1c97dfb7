"""Write a VCF whose records reach every coding that plink2 has for a .pgen.

usage: make_vcf.py calls|multiallelic|dosages SAMPLES VARIANTS SEED
"""
import random
import sys

HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##contig=<ID=2>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">"""
DS = '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">'
Call = tuple[int, int]
MISSING = (-1, -1)


def draw(n: int, alternates: int, earlier: list[Call]) -> list[Call]:
    """Common, rare or mostly missing calls; or nearly the earlier ones, perhaps mirrored."""
    frequency = random.choice([0, 0.01, 0.04, 0.15, 0.5, 0.85, 0.99])
    missing = random.choice([0, 0, 0.02, 0.02, 0.4, 0.97])
    rarer = random.choice([0.03, 0.6])

    def allele() -> int:
        if random.random() >= frequency:
            return 0
        return random.randint(1, alternates) if random.random() < rarer else 1

    calls = [MISSING if random.random() < missing else (allele(), allele()) for _ in range(n)]
    if not earlier or random.random() < 0.6:
        return calls
    mirror = int(random.random() < 0.4)
    kept = [c if c == MISSING else (min(c[0], 1) ^ mirror, min(c[1], 1) ^ mirror) for c in earlier]
    return [new if random.random() < 0.03 else old for old, new in zip(kept, calls)]


def cell(call: Call, phased: float, uncertain: float | None) -> str:
    mark = "|" if random.random() < phased else "/"
    text = "./." if call == MISSING else f"{call[0]}{mark}{call[1]}"
    if uncertain is None:
        return text
    if random.random() >= uncertain:
        return text + (":." if call == MISSING else f":{sum(call)}")
    # Sixty-fourths are exact in a .pgen.
    shift = random.randint(1, 6) / 64
    return f"{text}:{0.5 + shift if call == MISSING else abs(sum(call) - shift)}"


def main(kind: str, n: int, variants: int) -> None:
    print(HEADER + ("\n" + DS if kind == "dosages" else ""))
    columns = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".split()
    print(*columns, *(f"s{i}" for i in range(n)), sep="\t")
    calls: list[Call] = []
    for v in range(variants):
        alternates = random.choice([1, 2, 2, 3, 4, 5, 6, 17, 18]) if kind == "multiallelic" else 1
        calls = draw(n, alternates, calls)
        phased = random.choice([0, 0.5, 1]) if kind != "calls" else 0
        uncertain = random.choice([0, 0.02, 0.5, 1]) if kind == "dosages" else None
        alleles = ",".join("C" + "T" * k for k in range(alternates))
        print(1 + 2 * v // variants, 100 + v, f"v{v}", "A", alleles, ".", ".", ".",
              "GT:DS" if kind == "dosages" else "GT",
              *(cell(call, phased, uncertain) for call in calls), sep="\t")


if __name__ == "__main__":
    random.seed(int(sys.argv[4]))
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
