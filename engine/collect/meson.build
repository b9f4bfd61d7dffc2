engine_sources += files(
  'checkup.c', 'collector.c', 'drain.c', 'entries.c', 'governor.c', 'launch.c', 'locator.c',
  'locator_addresses.c', 'locator_agent.c', 'locator_perf.c', 'lock_calls.c', 'machine.c',
  'mailbox.c', 'merge.c', 'observation.c', 'output.c', 'pages.c', 'permissions.c', 'procfs.c',
  'recording.c', 'recording_facts.c', 'recording_stages.c', 'recording_start.c', 'resample.c',
  'resample_breakpoint.c', 'ring.c', 'rings.c', 'sampler.c', 'samples.c', 'sleeps.c', 'states.c',
  'states_polling.c',
  'agent_link/block_table.c', 'agent_link/command_check.c', 'agent_link/drain.c',
  'agent_link/heap_reader.c', 'agent_link/library.c', 'agent_link/link.c', 'agent_link/liveness.c',
  'agent_link/log_merge.c', 'agent_link/tasks.c', 'agent_link/wait_slices.c',
  'hardware/event_spec.c', 'hardware/host.c', 'hardware/negotiate.c', 'hardware/plan.c',
  'hardware/pmu.c', 'hardware/sampling.c')
