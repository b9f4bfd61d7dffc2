# The agent runs inside other programs, so it is optimised and unsanitized whatever the build, and
# binds at load, since lazy binding would not fit on a small stack.
#
# It is not linked against libc: its imports then carry no version, and the one file loads on an
# older glibc than it was built on, and on musl. The two libraries that it names hold dlsym and the
# pthread functions before glibc 2.34; musl takes both names for itself.
preloaded_arguments = ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-fno-stack-protector',
  '-fno-plt', '-fasynchronous-unwind-tables', '-ftls-model=initial-exec']
if host_machine.cpu_family() == 'aarch64'
  preloaded_arguments += '-mno-outline-atomics'
endif
preloaded_link_arguments = ['-nostdlib', '-Wl,-z,now', '-Wl,--no-as-needed', '-l:libdl.so.2',
  '-l:libpthread.so.0']
preloaded_options = ['b_sanitize=none', 'b_coverage=false', 'b_lundef=false', 'b_lto=false',
  'optimization=2']

agent_versions = meson.current_source_dir() / 'versions.map'
agent_library = shared_library('mobj-agent',
  'address_space.c', 'allocators.c', 'callers.c', 'clock.c', 'frame_rule.c', 'heap_log.c',
  'locked_memory.c', 'locks.c', 'next.c', 'operators.c', 'process.c', 'raw_calls.c', 'releases.c', 'sampler.c',
  'seccomp.c', 'send.c', 'signal_stack.c', 'stack.c', 'threads.c', 'waits.c',
  include_directories: includes,
  c_args: preloaded_arguments,
  link_args: [preloaded_link_arguments, '-Wl,-z,nodelete', '-Wl,--version-script=' + agent_versions],
  link_depends: agent_versions,
  gnu_symbol_visibility: 'hidden',
  override_options: preloaded_options,
  install: true,
  install_dir: agent_folder)

# The trials of `mobj try` are preloaded too.
foreach trial : ['arenas', 'huge_pages', 'pad_heap', 'pin']
  shared_library('mobj-' + trial.replace('_', '-'), 'trials' / trial + '.c',
    include_directories: includes,
    c_args: [preloaded_arguments, '-fno-builtin'],
    link_args: preloaded_link_arguments,
    override_options: preloaded_options,
    install: true,
    install_dir: agent_folder)
endforeach

executable('mobj-selftest', 'selftest/workload.c',
  include_directories: includes,
  dependencies: threads,
  export_dynamic: true,
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
  install: true,
  install_dir: agent_folder)
