"""Where the grammar and the built-in policies lie."""

from pathlib import Path


def resource_folder(name: str) -> Path:
    """A wheel holds the folder inside the package; a checkout holds it beside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
