"""Run the notebooks on the sample and save them with their outputs, which nbval then guards."""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as elsewhere:  # since the checkout may be a workspace
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=elsewhere)
    # With no other metadata, a rerun changes no line.
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or sorted(FOLDER.glob("*.ipynb"))):
        refresh(path)
        print(path.name)
