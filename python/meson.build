python = import('python').find_installation(pure: false)

# libmobj is linked in, so the package needs no install of mobj.
python.extension_module('_library', 'library.c', link_with: api_library,
  dependencies: [engine, python.dependency()], link_args: '-Wl,--exclude-libs=ALL',
  install: true, subdir: 'mobj')
python.install_sources(
  'mobj/__init__.py',
  'mobj/_experiment.py',
  'mobj/_library.pyi',
  'mobj/_table.py',
  'mobj/py.typed',
  subdir: 'mobj')
python.install_sources(
  'mobj/spark/__init__.py',
  'mobj/spark/__main__.py',
  'mobj/spark/_events.py',
  'mobj/spark/_files.py',
  'mobj/spark/_findings.py',
  'mobj/spark/_report.py',
  subdir: 'mobj/spark')
