"""An .xlsx file with some of its parts changed."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from leadline.sheets.xlsx import Package, relations_of
from leadline.tables.appending.sheet_xml import SheetXml


class Edit:
    """A workbook, and the new XML of the parts that change."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.package = Package(archive)
        self._sheets: dict[str, SheetXml] = {}
        self._parts: dict[str, str | None] = {}

    def sheet(self, name: str) -> SheetXml:
        """A sheet's rows, to change in place."""
        part = self.package.sheets[name]
        if part not in self._sheets:
            self._sheets[part] = SheetXml(self._read(part), name)
        return self._sheets[part]

    def change(self, part: str, change: Callable[[str], str]) -> None:
        """Of a sheet, this changes what stands around its rows."""
        if sheet := self._sheets.get(part):
            sheet.before, sheet.after = change(sheet.before), change(sheet.after)
        else:
            before, rows, after = _split_at_rows(self._parts.get(part) or self._read(part))
            self._parts[part] = change(before) + rows + change(after)

    def remove(self, part: str) -> None:
        """Takes out a part that the workbook's own part refers to."""
        self._parts[part] = None
        entry = re.compile(rf"<\w+\b[^<>]*{re.escape(posixpath.basename(part))}[^<>]*/>")
        for listing in ("[Content_Types].xml", relations_of(self.package.book_part)):
            self.change(listing, lambda xml: entry.sub("", xml))

    def save(self, file: Path | io.BytesIO) -> None:
        """Parts that did not change are copied byte for byte."""
        parts = self._parts | {part: str(sheet) for part, sheet in self._sheets.items()}
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in self.package.archive.namelist():
                if name not in parts:
                    archive.writestr(name, self.package.archive.read(name))
                elif (xml := parts[name]) is not None:
                    archive.writestr(name, xml.encode(errors="surrogateescape"))

    def _read(self, part: str) -> str:
        return self.package.archive.read(part).decode(errors="surrogateescape")


def _split_at_rows(xml: str) -> tuple[str, str, str]:
    rows = re.search(r"<(?:\w+:)?sheetData>.*</(?:\w+:)?sheetData>", xml, re.DOTALL)
    return (xml[: rows.start()], rows[0], xml[rows.end() :]) if rows else (xml, "", "")
