"""The declarations of the public headers, each with its comment.

It reads the style that the headers keep to, not C at large.
"""
import re
from dataclasses import dataclass
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include" / "fammm"

ITEM = re.compile(
    r"^(?:/\*\*(?P<comment>(?:(?!\*/).)*)\*/\n)?"
    r"(?P<code>typedef (?:struct|enum) \w+ \{.*?^\} \w+;|(?:typedef|FAMMM_API) [^;]*;"
    r"|(?<=\*/\n)#define [^\n]*)",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Declaration:
    comment: str
    code: str

    @property
    def is_function(self) -> bool:
        return self.code.startswith("FAMMM_API")

    @property
    def name(self) -> str:
        found = re.search(r"#define (\w+)|(\w+)\(|(\w+);\Z", self.bare)
        assert found, self.code
        return str(found[found.lastindex or 0])

    @property
    def bare(self) -> str:
        """The code on one line, without comments or attributes."""
        return " ".join(re.sub(r"/\*.*?\*/|FAMMM_API|FAMMM_NODISCARD", "", self.code).split())

    @property
    def result(self) -> str:
        return self.bare.partition(self.name + "(")[0].strip()

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The type and the name of each."""
        listed = self.bare.partition("(")[2].removesuffix(");")
        found = re.findall(r"([^,]*[ *])(\w+)(?:,|$)", listed)
        return [(kind.strip(), name) for kind, name in found]


@dataclass(frozen=True)
class Header:
    name: str
    comment: str
    declarations: list[Declaration]


def uncomment(text: str) -> str:
    return re.sub(r"^ \* ?", "", text, flags=re.MULTILINE).strip()


def read_header(name: str) -> Header:
    text = (INCLUDE / name).read_text(encoding="utf-8")
    declarations = [
        Declaration(uncomment(item["comment"] or ""), item["code"]) for item in ITEM.finditer(text)
    ]
    return Header(name, uncomment(text[2:text.index("*/")]), declarations)


def read_headers() -> list[Header]:
    """In the order of fammm.h."""
    umbrella = (INCLUDE / "fammm.h").read_text(encoding="utf-8")
    return [read_header(name) for name in re.findall(r"#include <fammm/(.*)>", umbrella)]
