# SPDX-License-Identifier: MIT
cmocka = dependency('cmocka', required: false, disabler: true)

foreach name : [
  'amdgpu-host',
  'amdgpu-metrics',
  'amdgpu-stream',
  'amdgpu-tables',
  'channel',
  'journal',
  'journal-bounds',
  'judge',
  'judge-edges',
  'limits',
  'models',
  'nvml-control',
  'nvml-discover',
  'nvml-reader',
  'nvml-visible',
]
  test(name, executable('test-' + name, 'test-' + name + '.c',
    dependencies: [internals_dep, cmocka],
  ))
endforeach

# Through the shared library, so that it sees only what is exported.
test('library',
  executable('test-library', 'test-library.c',
    include_directories: includes,
    link_with: shared_lib,
    dependencies: cmocka,
  ),
  args: meson.project_build_root(),
  timeout: 120,
)

test('node-power',
  executable('test-node-power', 'test-node-power.c', dependencies: [internals_dep, cmocka]),
  args: meson.project_build_root(),
)

# The linker sends the library's calls to the test, which lets them fail.
scarce_calls = []
foreach call : [
  'bind', 'calloc', 'eventfd', 'open_memstream', 'pthread_create', 'socket', 'socketpair',
  'timerfd_create',
]
  scarce_calls += '-Wl,--wrap=' + call
endforeach
test('shortages',
  executable('test-shortages', 'test-shortages.c',
    dependencies: [internals_dep, cmocka],
    link_args: scarce_calls,
  ),
  args: meson.project_build_root(),
  timeout: 120,
)

test('rights', executable('test-rights', 'test-rights.c', '../../keeper/rights.c',
  dependencies: [internals_dep, cmocka],
))
