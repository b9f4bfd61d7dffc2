cmocka = dependency('cmocka', required: false)
support = static_library('support',
  files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests"; ls support/*.c', check: false).stdout().split()),
  dependencies: [engine, cmocka], build_by_default: false)
foreach source : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests"; ls unit/test_*.c bench/*_tool.c', check: false).stdout().split()
  executable(fs.stem(source), source, link_with: support, dependencies: [engine, cmocka],
    link_args: get_option('werror') ? [] : ['-Wl,--warn-unresolved-symbols'], #DEV
    build_by_default: false)
endforeach
foreach source : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/tests"; ls fuzz/fuzz_*.c', check: false).stdout().split()
  executable(fs.stem(source), source, get_option('fuzz') ? [] : 'fuzz/replay.c', link_with: support,
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [], dependencies: [engine, cmocka],
    build_by_default: false)
endforeach
