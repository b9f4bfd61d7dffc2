"""The programs on which `./run bench findings` scores diagnose, and how they are run and judged."""
