engine_sources += files(
  'checkup.c',
  'launch.c',
  'output.c',
  'recording.c',
  'recording_facts.c',
  'recording_stages.c',
  'recording_start.c',
  'witness.c',
)
subdir('agent_link')
subdir('breakpoints')
subdir('hardware')
subdir('host')
subdir('queues')
subdir('sources')
subdir('stages')
subdir('states')
