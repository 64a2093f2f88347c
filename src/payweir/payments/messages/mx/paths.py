"""Taking the values at known paths out of an element, in one walk that skips all other branches."""

from collections.abc import Mapping
from typing import TypeAlias

from payweir.payments.messages.contents import MessageError
from payweir.payments.messages.mx.documents import Element, local_name

#: Text by the name that its path was given. An amount's name ends in `$`, and its currency's in `$@`.
Values: TypeAlias = dict[str, str]

_MOST_SPELLINGS = 256
_LONGEST_TEXT = 9000  # what ISO 20022 allows for remittance information


class Paths(dict[str, "Paths | str | None"]):
    """Child paths by local names, as a tree. `A|B` are alternatives, and a name that ends in `+` gets a line for each.

    >>> from lxml import etree
    >>> paths = Paths({"Cdtr/Nm": "payee", "RmtInf/Ustrd": "text+"})
    >>> paths.read(etree.XML("<Tx xmlns='urn:x'><Cdtr><Nm> Ana </Nm></Cdtr><Note><Nm>Bo</Nm></Note></Tx>"))
    {'payee': 'Ana'}
    """

    def __init__(self, names: Mapping[str, str]) -> None:
        branches: dict[str, dict[str, str]] = {}
        for path, name in names.items():
            steps, _, rest = path.partition("/")
            for step in steps.split("|"):
                branches.setdefault(step, {})[rest] = name
        #: The name of this element's own text, where some versions have text and others children.
        self._own = branches.pop("", {}).get("")
        for step, below in branches.items():
            self[step] = below[""] if below.keys() == {""} else Paths(below)

    def __missing__(self, tag: str) -> "Paths | str | None":
        """Remember each namespace's spelling of a name, so that a walk needs one look-up an element."""
        target = self.get(tag.rpartition("}")[2])
        if len(self) < _MOST_SPELLINGS and len(tag) < _MOST_SPELLINGS:
            self[tag] = target
        return target

    def read(self, element: Element) -> Values:
        values: Values = {}
        self.take(element[:], values)
        return values

    def take(self, children: list[Element], values: Values) -> None:
        """Add what these children hold to `values`."""
        for child in children:
            target = self[child.tag]  # type: ignore[index]  # only elements are left, and their tags are text
            if target is None:
                continue
            if not isinstance(target, str):
                if below := child[:]:
                    target.take(below, values)
                    continue
                if (target := target._own) is None:
                    continue
            elif len(child):
                raise MessageError(
                    f"{local_name(child)} holds elements where its text should be. Correct it."
                )
            if (text := child.text) and (text := text.strip()):
                if target in values:
                    text = _joined(values[target], text, target, child)
                values[target] = text
                if target[-1] == "$":
                    values[target + "@"] = child.get("Ccy", "")


def _joined(earlier: str, text: str, name: str, child: Element) -> str:
    if not name.endswith("+"):
        raise MessageError(f"{local_name(child)} is there twice, so neither can be trusted. Correct it.")
    return earlier if len(earlier) > _LONGEST_TEXT else f"{earlier}\n{text}"
