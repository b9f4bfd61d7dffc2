"""These tests run builds for other machines, with the fixtures of the end-to-end tests."""
import runpy
import sys
from pathlib import Path

END_TO_END = Path(__file__).resolve().parents[1] / "e2e"
sys.path.insert(0, str(END_TO_END))
folder = runpy.run_path(str(END_TO_END / "conftest.py"))["folder"]
