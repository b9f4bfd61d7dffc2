# The agent runs inside other programs: it needs libc alone, and is optimised and unsanitized
# whatever the build. It binds at load, since lazy binding would not fit on a small signal stack.
agent_link_arguments = ['-Wl,-z,now', '-Wl,-z,nodelete']
if host_machine.cpu_family() == 'x86_64'
  agent_link_arguments += '-Wl,--version-script=' + meson.current_source_dir() / 'versions-x86_64.map'
endif

agent_library = shared_library('mobj-agent',
  'allocators.c', 'callers.c', 'frame_rule.c', 'heap_log.c', 'locks.c', 'next.c', 'operators.c',
  'process.c', 'sampler.c', 'send.c', 'threads.c', 'waits.c',
  include_directories: includes,
  c_args: ['-U_FILE_OFFSET_BITS', '-fasynchronous-unwind-tables', '-fno-plt'],
  link_args: agent_link_arguments,
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  install: true,
  install_dir: agent_folder)
