"""Adapts the pages and the docstrings to the MkDocs site."""

import logging
import re
from itertools import groupby
from pathlib import Path

import griffe


def on_page_markdown(markdown, page, config, files):
    """Links to the rest of the repository become paths, since the site holds only docs/."""

    def as_path(link):
        text, path = link.groups()
        if not (Path(config.docs_dir).parent / path).exists():
            logging.getLogger("mkdocs").warning("%s links to no file: %s", page.file.src_uri, path)
        return f"`{path}`" if text.strip("`") in path else f"{text} (`{path}`)"

    outside = re.escape("../" * len(Path(page.file.src_uri).parts))
    return re.sub(rf"\[([^][]+)\]\({outside}([^)]+)\)", as_path, markdown)


class SharedParameters(griffe.Extension):
    """Lists `x, y` as one entry. Griffe would repeat it, giving y the type and default of x."""

    def on_object(self, *, obj, **_):
        for section in obj.docstring.parsed if obj.docstring else ():
            if section.kind is griffe.DocstringSectionKind.parameters:
                groups = groupby(section.value, lambda parameter: parameter.description)
                section.value = [self.merged(*group) for _, group in groups]

    @staticmethod
    def merged(first, *others):
        first.name = ", ".join(parameter.name for parameter in (first, *others))
        first.value = None  # the signature has the defaults
        if others or str(first.annotation) == "Any":
            first.annotation = None
        return first
