testing = [engine, capstone, dependency('cmocka')]
support = static_library('support',
  'support/address_oracle.c', 'support/address_trace.c', 'support/isa_case.c',
  'support/made_up_experiment.c', 'support/made_up_machine.c', 'support/made_up_rings.c',
  'support/reference.c',
  'support/offers.c', 'support/unit.c',
  dependencies: testing)

foreach name : [
  'agent_link',
  'block_table',
  'causes',
  'drain',
  'expr',
  'findings',
  'hardware_plan',
  'heatmap',
  'intervals',
  'isa_aarch64',
  'isa_bits',
  'isa_oracle',
  'isa_spin',
  'isa_patterns',
  'isa_x86_64',
  'kernel',
  'labels',
  'language',
  'late_stack',
  'measure',
  'names',
  'pacing',
  'packing',
  'perf_record',
  'query',
  'query_property',
  'recording_limits',
  'resample',
  'spe_ring',
  'store',
  'store_growth',
  'templates',
  'timeline',
  'top_rows',
  'tracepoint',
  'tracker',
]
  executable('test_' + name, 'unit/test_' + name + '.c', link_with: support, dependencies: testing,
    override_options: ['debug=true']) # some read their own debug information
endforeach

executable('test_api', 'unit/test_api.c', link_with: [api_library, support], dependencies: testing)

foreach name : ['address_oracle_tool', 'dataset_tool', 'replay_tool']
  executable(name, 'bench' / name + '.c', link_with: support, dependencies: testing)
endforeach

# Without libFuzzer, a fuzz target replays the files that it is given.
outside_the_engine = {'seccomp': '../engine/agent/seccomp.c', 'times': '../cli/times.c'}
foreach name : ['csv', 'debug_package', 'elf', 'experiment', 'expression', 'file_pages',
                'go_program', 'go_table', 'isa', 'jitdump', 'jvm', 'perf_data', 'rc', 'seccomp',
                'site_listing', 'spe', 'times', 'tracepoint', 'work_rate']
  executable('fuzz_' + name, 'fuzz/fuzz_' + name + '.c', outside_the_engine.get(name, []),
    get_option('fuzz') ? [] : 'fuzz/replay.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    link_with: support, dependencies: testing)
endforeach
